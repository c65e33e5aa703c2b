/* The comment silences both warnings, and the loop still runs.
 * RUN: diomp check silenced.c
 * RUN: grep -v 'diomp: allow' silenced.c > loud.c
 * RUN: [ "$(diomp check loud.c 2>&1 | grep -c 'warning: ')" = 2 ]
 * RUN: diomp cc silenced.c -o silenced && ./silenced
 */
static int a[1000], n = 1000;

int main(void) {
  for (int step = 0; step < 3; step++) {
    // example: docs/checkers.md#silencing-a-warning
    for (int i = 0; i < n; i++) a[i]++;
  }
  return a[999] != 3;
}
