// Calls C, which calls back into Go. With an argument, the C code keeps data in the frame pointer.
package main

/*
void back(void);

__attribute__((noinline)) static void c_leaf(void)
{
	for (volatile long i = 0; i < 80000000; i++)
		;
}

__attribute__((noinline)) static void c_middle(int overwrite)
{
#ifdef __x86_64__
	register long saved __asm__("rbp");
	if (overwrite)
		__asm__ volatile("mov $1, %0" : "=r"(saved));
#endif
	c_leaf();
	back();
	__asm__ volatile("");
}
*/
import "C"
import "os"

var sink uint64 = 3

//export back
func back() {
	for i := 0; i < 30000000; i++ {
		sink *= sink | 1
	}
}

//go:noinline
func enter() { C.c_middle(C.int(len(os.Args) - 1)) }

func main() { enter() }
