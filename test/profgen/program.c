/* The program that most tests here record. Its counts can be worked out by hand. */
volatile int sink;

static void inlined(int x) {
  if (x % 10 == 0)
    sink = x;
}

__attribute__((noinline)) void leaf(int x) {
  inlined(x);
}

__attribute__((noinline)) void often(void) {
  for (int i = 0; i < 3000; i++)
    leaf(i);
  sink = 0;
}

__attribute__((noinline)) void seldom(void) {
  for (int i = 0; i < 1000; i++)
    leaf(1);
  sink = 0;
}

int main(void) {
  often();
  seldom();
  return 0;
}
