/* From C: a kernel that fills the host's array at each time, and a function of one point. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <gridjit/gridjit.h>

static void check(gridjit_status status) {
  if (status == GRIDJIT_OK) return;
  fprintf(stderr, "%s\n", gridjit_error_message());
  exit(1);
}

int main(void) {
  const char* formula = "sin(x - 2*t)*y";
  gridjit_engine* engine = NULL;
  gridjit_axis* axis = NULL;
  gridjit_arguments* arguments = NULL;
  check(gridjit_engine_create(NULL, &engine));
  check(gridjit_linspace(0, 3, 4, &axis));
  check(gridjit_arguments_create(&arguments));
  check(gridjit_set_axis(arguments, "x", axis));
  check(gridjit_set_axis(arguments, "y", axis));

  double field[4][4];
  const int64_t shape[] = {4, 4};
  const gridjit_view view = {.data = field,
                             .dtype = GRIDJIT_FLOAT64,
                             .rank = 2,
                             .shape = shape,
                             .struct_size = sizeof view};
  gridjit_kernel* wave = NULL;
  check(gridjit_set_out(arguments, NULL, &view));
  check(gridjit_compile(engine, formula, arguments, &wave));
  for (int step = 0; step <= 10; ++step) {
    check(gridjit_set_scalar(arguments, "t", step / 10.0));
    check(gridjit_kernel_eval(wave, arguments, NULL));
  }

  const char* parameters[] = {"x", "y", "t"};
  gridjit_function* function = NULL;
  check(gridjit_function_create(engine, formula, 3, parameters, NULL, &function));
  double (*at)(double, double, double) =
      (double (*)(double, double, double))gridjit_function_get_code(function)->of_scalars;
  printf("on the grid %.15f, and at the point %.15f\n", field[3][2], at(3, 2, 1));
  const int is_right =
      fabs(field[3][2] - 2 * sin(1)) < 1e-15 && fabs(at(3, 2, 1) - 2 * sin(1)) < 1e-15;

  gridjit_free(function);
  gridjit_free(wave);
  gridjit_free(arguments);
  gridjit_free(axis);
  gridjit_free(engine);
  return is_right ? 0 : 1;
}
