# The functions that R's minimisers take.

vf_objective <- function(model, jacobian = FALSE) {
  compiled <- open_model(model)$compiled
  require_flag("jacobian", jacobian)
  if (length(model$outputs[[1]]$shape) > 0) fail("usage", "the objective, which is the first output, is not a scalar")
  settings <- replace(compiled$settings, "jacobian", tolower(jacobian))
  if (!identical(settings, compiled$settings) && !all(is.na(field(compiled$inputs, "constraint")))) {
    model <- new_model(new_compiled(compiled$text, compiled$source, settings), model$data)
  }
  negated(model)
}

# Apart, so that the functions hold on to nothing but the model.
negated <- function(model) {
  list(
    par = vf_zeros(model),
    fn = function(x) -vf_value(model, x),
    gr = function(x) -vf_gradient(model, x),
    he = function(x) -vf_hessian(model, x)
  )
}
