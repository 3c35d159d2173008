library(testthat)
library(vecfuse)

test_check("vecfuse")
