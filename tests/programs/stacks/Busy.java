import java.util.HashMap;
import java.util.Map;

/** The argument is how many milliseconds to run. */
public class Busy {
    static int fib(int n) {
        return n < 2 ? n : fib(n - 1) + fib(n - 2);
    }

    static int count(int round) {
        Map<String, Integer> counts = new HashMap<>();
        for (int i = 0; i < 20000; i++) counts.merge("k" + (i * 7919 + round) % 2003, 1, Integer::sum);
        return counts.keySet().stream().sorted().mapToInt(String::length).sum();
    }

    static int outer(int round) {
        return fib(28) + count(round);
    }

    public static void main(String[] arguments) {
        long end = System.currentTimeMillis() + Long.parseLong(arguments[0]);
        for (int total = 0; System.currentTimeMillis() < end; ) total += outer(total & 1023);
    }
}
