-- | Compiles a function of data and parameters to machine code for its value and its derivatives.
--
-- > Right compiled <- compile defaultOptions $ do
-- >   y <- input "y" ["N"]
-- >   mu <- param "mu" []
-- >   output "lp" (-0.5 * total ((y - mu) ** 2))
-- > Right model <- bind compiled [vector "y" (V.fromList [1, 2, 6])]
-- > print (valueAndGradient model (V.fromList [0]))
--
-- The garbage collector frees everything, and threads may share everything. "Vecfuse.Densities" has the log densities.
module Vecfuse
  ( -- * Programs
    Program, Size, Shape, input, index, indexFrom1, param, paramIn, Constraint (..), named, output, programText

    -- * Expressions
  , Expr, constant, sizeOf, total, mean, logSumExp, (.@), (!), at, subscript
  , select, (.<), (.<=), (.>), (.>=), (.==), (./=), call, callAlong, callKeeping

    -- * Compiling
  , Compiled, compile, compileText, compileFunction, Options (..), defaultOptions

    -- * Binding data
  , Model, bind, Datum, scalar, vector, integers, matrix, array, labels, byLabel, json, file
  , dimension, parameters, constrainedParameters, outputs, Variable (..), levels

    -- * Calls
  , value, valueAndGradient, gradientInto, outputValue, jvp, vjp, hvp, hessian, constrain, unconstrain

    -- * Errors
  , Error (..), ErrorKind (..)
  ) where

import Vecfuse.Internal.Calls
import Vecfuse.Internal.Data
import Vecfuse.Internal.Error
import Vecfuse.Internal.Expr
import Vecfuse.Internal.Model
import Vecfuse.Internal.Options
import Vecfuse.Internal.Program
