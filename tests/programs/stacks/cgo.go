// Calls C, which calls back into Go.
package main

/*
void back(void);

__attribute__((noinline)) static void c_leaf(void)
{
	for (volatile long i = 0; i < 40000000; i++)
		;
}

__attribute__((noinline)) static void c_middle(void)
{
	c_leaf();
	back();
	__asm__ volatile("");
}
*/
import "C"

var sink uint64 = 3

//export back
func back() {
	for i := 0; i < 30000000; i++ {
		sink *= sink | 1
	}
}

//go:noinline
func enter() { C.c_middle() }

func main() { enter() }
