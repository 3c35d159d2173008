-- | Expressions, which are plain values until a program is compiled.
module Vecfuse.Internal.Expr where

import Data.IORef
import Numeric (Floating (..))
import System.IO.Unsafe (unsafePerformIO)
import Vecfuse.Internal.Foreign (Node)

-- | A scalar or an array. Arithmetic works element by element, and broadcasts as in NumPy.
data Expr
  = Built !Node
  | Constant !Double
  | -- | The number tells a value that is used twice from two values, so that it is visited once.
    Apply !Int Operation [Expr]

data Operation
  = Call String
  | CallAlong [Int] Bool String
  | Subscript Expr String
  | SizeOf Size

-- | A name, a number or a formula, such as @\"N\"@, @\"3\"@ or @\"K - 1\"@.
type Size = String

-- | The size along each axis. A scalar has none.
type Shape = [Size]

-- | Sharing or repeating a call of this changes only how many nodes are visited, never what they mean.
apply :: Operation -> [Expr] -> Expr
apply operation arguments = unsafePerformIO $ do
  identity <- atomicModifyIORef' identities (\next -> (next + 1, next))
  pure (Apply identity operation arguments)
{-# NOINLINE apply #-}

identities :: IORef Int
identities = unsafePerformIO (newIORef 0)
{-# NOINLINE identities #-}

-- | Unlike 'realToFrac', this keeps infinities and NaN.
constant :: Double -> Expr
constant = Constant

-- | A size as a number. Functions such as @reshape@ and @zeros@ take their sizes this way.
sizeOf :: Size -> Expr
sizeOf size = apply (SizeOf size) []

-- | Any function or operator of the language, as in @call \"lgamma\" [x]@.
call :: String -> [Expr] -> Expr
call = apply . Call

-- | A function along some axes, as in @callAlong [1] \"logsumexp\" [terms]@.
callAlong :: [Int] -> String -> [Expr] -> Expr
callAlong axes = apply . CallAlong axes False

-- | The same for a reduction that leaves those axes with the size 1.
callKeeping :: [Int] -> String -> [Expr] -> Expr
callKeeping axes = apply . CallAlong axes True

-- | What text has between the brackets, with a @?@ for each index: @subscript m \"?, 1:K, None\" [group]@.
subscript :: Expr -> String -> [Expr] -> Expr
subscript array = apply . Subscript array

infixl 9 !, `at`

-- | The elements at the positions of an index.
(!) :: Expr -> Expr -> Expr
array ! positions = subscript array "?" [positions]

-- | One element or row, from 0. The last is at -1.
at :: Expr -> Int -> Expr
at array position = subscript array (show position) []

unary :: String -> Expr -> Expr
unary name x = call name [x]

binary :: String -> Expr -> Expr -> Expr
binary name a b = call name [a, b]

-- | A reduction of all the elements.
total, mean, logSumExp :: Expr -> Expr
total = unary "sum"
mean = unary "mean"
logSumExp = unary "logsumexp"

infixl 7 .@

-- | The product of vectors and matrices.
(.@) :: Expr -> Expr -> Expr
(.@) = binary "@"

infix 4 .<, .<=, .>, .>=, .==, ./=

-- | A comparison gives 1 or 0.
(.<), (.<=), (.>), (.>=), (.==), (./=) :: Expr -> Expr -> Expr
(.<) = binary "<"
(.<=) = binary "<="
(.>) = binary ">"
(.>=) = binary ">="
(.==) = binary "=="
(./=) = binary "!="

-- | The second argument where the first is not 0, and else the third. The side that is not chosen may be NaN.
select :: Expr -> Expr -> Expr -> Expr
select condition a b = call "select" [condition, a, b]

instance Num Expr where
  (+) = binary "+"
  (-) = binary "-"
  (*) = binary "*"
  negate (Constant number) = Constant (negate number)
  negate x = unary "-" x
  abs = unary "abs"
  signum = unary "sign"
  fromInteger = Constant . fromInteger

instance Fractional Expr where
  (/) = binary "/"
  fromRational = Constant . fromRational

instance Floating Expr where
  pi = Constant pi
  (**) = binary "pow"
  exp = unary "exp"
  log = unary "log"
  sqrt = unary "sqrt"
  sin = unary "sin"
  cos = unary "cos"
  tan = unary "tan"
  asin = unary "asin"
  acos = unary "acos"
  atan = unary "atan"
  sinh = unary "sinh"
  cosh = unary "cosh"
  tanh = unary "tanh"
  asinh = unary "asinh"
  acosh = unary "acosh"
  atanh = unary "atanh"
  log1p = unary "log1p"
  expm1 = unary "expm1"
  log1pexp = unary "softplus"
  log1mexp = unary "log1mexp"
