/* Repeats a gradient without returning to Python. Both loops go through the points in turn, and give the last status.
 */

#include <stddef.h>

typedef int StanliGradient(void* model, const double* x, double* value, double* gradient);
typedef int VecfuseGradient(void* workspace, size_t dimension, const double* x, double* gradient, double* value,
                            char** message);

int repeat_stanli(StanliGradient* function, void* model, const double* points, size_t count, size_t dimension,
                  size_t calls, double* value, double* gradient) {
  int status = 0;
  for (size_t point = 0; calls-- > 0; point = point + 1 < count ? point + 1 : 0)
    status = function(model, points + point * dimension, value, gradient);
  return status;
}

int repeat_vecfuse(VecfuseGradient* function, void* workspace, const double* points, size_t count, size_t dimension,
                   size_t calls, double* value, double* gradient) {
  int status = 0;
  for (size_t point = 0; calls-- > 0; point = point + 1 < count ? point + 1 : 0)
    status = function(workspace, dimension, points + point * dimension, gradient, value, NULL);
  return status;
}
