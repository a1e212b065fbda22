/* main's blocks run 1, 101, 1 and 100 times, and step's 100, 75, 25 and 100 times: 503 in all. */
volatile int often, seldom;

void step(int i) {
  if (i % 4)
    often++;
  else
    seldom = i;
}

int main(void) {
  for (int i = 0; i < 100; i++)
    step(i);
}
