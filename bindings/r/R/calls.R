# Values and derivatives.

output_of <- function(model, output) {
  if (is.null(output)) return(model$outputs[[1]])
  if (!is_string(output) || !output %in% names(model$outputs)) {
    fail("usage", "'output' must be one of ", listed(names(model$outputs)))
  }
  model$outputs[[output]]
}

with_names <- function(values, model) {
  names(values) <- model$names
  values
}

vf_value <- function(model, x = numeric(), output = NULL) {
  model <- open_model(model)
  output <- output_of(model, output)
  from_flat(.Call(C_value, workspace_of(model), output$position, flat_vector(model, x), output$size), output)
}

vf_value_and_gradient <- function(model, x) {
  model <- open_model(model)
  result <- .Call(C_gradient, workspace_of(model), flat_vector(model, x))
  names(result$gradient) <- model$names
  result
}

vf_gradient <- function(model, x) vf_value_and_gradient(model, x)$gradient

vf_hessian <- function(model, x) {
  model <- open_model(model)
  result <- t(.Call(C_hessian, workspace_of(model), flat_vector(model, x)))
  dimnames(result) <- list(model$names, model$names)
  result
}

vf_hvp <- function(model, x, direction) {
  model <- open_model(model)
  direction <- flat_vector(model, direction, "direction")
  with_names(.Call(C_hvp, workspace_of(model), flat_vector(model, x), direction), model)
}

vf_jvp <- function(model, x, direction, output = NULL) {
  model <- open_model(model)
  output <- output_of(model, output)
  direction <- flat_vector(model, direction, "direction")
  both <- .Call(C_jvp, workspace_of(model), output$position, flat_vector(model, x), direction, output$size)
  lapply(both, from_flat, output)
}

vf_vjp <- function(model, x, cotangent, output = NULL) {
  model <- open_model(model)
  output <- output_of(model, output)
  cotangent <- to_flat(cotangent, output, "cotangent")
  with_names(.Call(C_vjp, workspace_of(model), output$position, flat_vector(model, x), cotangent), model)
}
