module CallsSpec (spec) where

import qualified Data.Vector.Storable as V
import qualified Data.Vector.Storable.Mutable as MV
import Support
import Test.Hspec
import Vecfuse

cubic :: IO Model
cubic = modelOfText "param a, b\noutput lp = a^2 * b\noutput r = [a * b, a, 3 * b]" []

spec :: Spec
spec = do
  let x = v [2, 5]

  it "has every derivative" $ do
    model <- cubic
    value model x `shouldBe` Right 20
    valueAndGradient model x `shouldBe` Right (20, v [20, 4])
    jvp model "r" x (v [1, 10]) `shouldBe` Right (v [10, 2, 15], v [25, 1, 30])
    vjp model "r" x (v [1, 10, 100]) `shouldBe` Right (v [15, 302])
    hvp model x (v [1, 10]) `shouldBe` Right (v [50, 4])
    hessian model x `shouldBe` Right (v [10, 4, 4, 0])

  it "reads and writes slices in place" $ do
    model <- cubic
    buffer <- MV.replicate 4 7
    gradientInto model (V.slice 1 2 (v [0, 2, 5, 0])) (MV.slice 1 2 buffer) `shouldReturn` Right 20
    V.freeze buffer `shouldReturn` v [7, 20, 4, 7]

  it "gives a result that is not finite as a result" $ do
    model <- modelOfText "param a\noutput lp = log(a)" []
    valueAndGradient model (v [0]) `shouldBe` Right (-1 / 0, v [1 / 0])

  it "returns wrong arguments as errors, and goes on" $ do
    model <- cubic
    pure (valueAndGradient model (v [1])) `shouldFailWith` (UsageError, "x has 1 elements, but needs 2")
    pure (hessian model V.empty) `shouldFailWith` (UsageError, "x has 0")
    pure (hvp model x (v [1])) `shouldFailWith` (UsageError, "the direction has 1")
    pure (jvp model "r" x (v [1])) `shouldFailWith` (UsageError, "the direction has 1")
    pure (vjp model "r" x x) `shouldFailWith` (UsageError, "the cotangent has 2")
    pure (outputValue model "s" x) `shouldFailWith` (UsageError, "no output 's'")
    (gradientInto model x =<< MV.new 1) `shouldFailWith` (UsageError, "the gradient has 1")
    buffer <- V.thaw x
    alias <- V.unsafeFreeze buffer
    gradientInto model alias buffer `shouldFailWith` (UsageError, "overlaps")
    value model x `shouldBe` Right 20

  it "refuses the gradient of an array" $ do
    model <- modelOfText "param a[2]\noutput r = 2 * a" []
    pure (valueAndGradient model x) `shouldFailWith` (UsageError, "scalar")
    pure (value model x) `shouldFailWith` (UsageError, "scalar")

  it "converts points, by rows even where the flat vector goes by columns" $ do
    model <- modelOfText "param(lower=0) s\nparam(by_columns) B[2, 3]\nparam(simplex) p[2]\noutput lp = B[0, 1]" []
    let point = [("p", v [0.5, 0.5]), ("B", v [1 .. 6]), ("s", v [1])]
        flat = [0, 1, 4, 2, 5, 3, 6, 0]
    map variableSize (parameters model) `shouldBe` [1, 6, 1]
    map variableShape (constrainedParameters model) `shouldBe` [[], [2, 3], [2]]
    unconstrain model point `shouldBeNear` flat
    constrain model (v flat) `shouldBe` Right (reverse point)
    pure (unconstrain model (drop 1 point)) `shouldFailWith` (UsageError, "lacks the parameter 'p'")
    pure (unconstrain model (("s", v [2]) : point)) `shouldFailWith` (UsageError, "'s' twice")
    pure (unconstrain model (("t", v [2]) : point)) `shouldFailWith` (UsageError, "no parameter 't'")
    pure (unconstrain model (("s", v [-1]) : take 2 point)) `shouldFailWith` (DataError, "s")

  it "leaves out the log-Jacobian on request" $ do
    let at1 options = do
          compiled <- right =<< compile options (output "lp" . (* 0) =<< paramIn (Above 0) "s" [])
          (`value` v [1]) <$> (right =<< bind compiled [])
    at1 defaultOptions `shouldReturn` Right 1
    at1 defaultOptions {jacobian = False} `shouldReturn` Right 0
