{-# LANGUAGE RankNTypes #-}

module ExprSpec (spec) where

import Control.Monad (forM_)
import Data.List (foldl')
import qualified Data.Vector.Storable as V
import Numeric (Floating (..))
import Support
import Test.Hspec
import Vecfuse
import Vecfuse.Densities

newtype Method = Method (forall a. Floating a => a -> a)

methods :: [(String, Method)]
methods =
  [ ("+", Method (+ 2)), ("-", Method (2 -)), ("*", Method (* (-3))), ("/", Method (2.5 /)), ("recip", Method recip),
    ("negate", Method negate), ("abs", Method (abs . subtract 1)), ("signum", Method (signum . subtract 1)),
    ("pi", Method (* pi)), ("**", Method (** 1.5)), ("^^", Method (^^ (-3 :: Int))), ("logBase", Method (logBase 3)),
    ("exp", Method exp), ("log", Method log), ("sqrt", Method sqrt), ("sin", Method sin), ("cos", Method cos),
    ("tan", Method tan), ("asin", Method asin), ("acos", Method acos), ("atan", Method atan), ("sinh", Method sinh),
    ("cosh", Method cosh), ("tanh", Method tanh), ("asinh", Method asinh), ("acosh", Method (acosh . (+ 1))),
    ("atanh", Method atanh), ("log1p", Method log1p), ("expm1", Method expm1), ("log1pexp", Method log1pexp),
    ("log1mexp", Method (log1mexp . negate))
  ]

ofOne :: (Expr -> Expr) -> IO (Either Error Model)
ofOne function = compileFunction loops 1 (function . sum)

spec :: Spec
spec = do
  forM_ methods $ \(name, Method function) -> it ("agrees with Double on " ++ name) $ do
    model <- right =<< ofOne function
    (v . pure <$> value model (v [0.3])) `shouldBeNear` [function 0.3]

  it "differentiates a polymorphic function, with its arguments in order" $ do
    let rosenbrock xs = sum [100 * (b - a * a) ** 2 + (1 - a) ** 2 | (a, b) <- zip xs (drop 1 xs)]
    model <- right =<< compileFunction defaultOptions 2 rosenbrock
    valueAndGradient model (v [2, 3]) `shouldBe` Right (101, v [802, -200])

  it "visits a shared value once" $ do
    model <- right =<< ofOne (\x -> iterate (\y -> (y + y * y / y) / 2) x !! 300)
    valueAndGradient model (v [2]) `shouldBe` Right (2, v [1])

  it "shares values through a lazy list, and between outputs and programs" $ do
    let fibonacci a b = let terms = a : b : zipWith (+) terms (drop 1 terms) in terms
        weight = fibonacci 0 1 !! 70
        program = param "x" [] >>= \x -> output "f" (fibonacci 0 x !! 70) >> output "g" (weight * x)
    forM_ [program, param "unused" ["0"] >> program] $ \each -> do
      model <- modelOf each []
      forM_ ["f", "g"] $ \name -> outputValue model name (v [1]) `shouldBe` Right (v [190392490709135])

  it "takes a deep expression" $ do
    model <- right =<< ofOne (\x -> foldl' (\sofar k -> sofar + fromInteger k * x) 0 [1 .. 20000])
    valueAndGradient model (v [1]) `shouldBe` Right (200010000, v [200010000])

  it "refuses a value that is defined by itself" $
    ofOne (\x -> let y = y + x in y) `shouldFailWith` (ProgramError, "in terms of itself")

  it "keeps infinite constants" $ do
    model <- right =<< ofOne (+ constant (-1 / 0))
    value model (v [1]) `shouldBe` Right (-1 / 0)

  it "works on arrays" $ do
    let results :: Expr -> Expr -> [(Expr, [Double])]
        results m u =
          [ (m .@ u, [14, 32]), (callAlong [0] "sum" [m], [5, 7, 9]), (m `at` (-1), [4, 5, 6]),
            (m - callKeeping [1] "mean" [m], [-1, 0, 1, -1, 0, 1]), (subscript m ":, 1:" [], [2, 3, 5, 6]),
            (mean u * sizeOf "K - 1", [4]), (logSumExp (log u), [log 6]), (select (u .> 1) u 9, [9, 2, 3]),
            (u .< 2, [1, 0, 0]), (u .<= 2, [1, 1, 0]), (u .>= 2, [0, 1, 1]), (u .== 2, [0, 1, 0]), (u ./= 2, [1, 0, 1])
          ]
        names = ['o' : show k | k <- [0 :: Int ..]]
        program = do
          m <- input "m" ["N", "K"]
          u <- param "u" ["K"]
          forM_ (zip names (results m u)) $ \(name, (expr, _)) -> output name expr
    model <- modelOf program [matrix "m" (2, 3) (v [1 .. 6])]
    forM_ (zip names (results 0 0)) $ \(name, (_, expected)) ->
      outputValue model name (v [1, 2, 3]) `shouldBeNear` expected

  it "has the densities" $ do
    model <- right =<< ofOne (\x -> normalLpdf 1 x 4 + poissonLogLpmf 3 x)
    (uncurry V.cons <$> valueAndGradient model (v [2]))
      `shouldBeNear` [-1 / 32 - log (4 * sqrt (2 * pi)) + 6 - exp 2 - log 6, -1 / 16 + 3 - exp 2]

  it "declares every constraint" $ do
    let vectors = [(Simplex, "simplex"), (SumToZero, "sum_to_zero"), (Ordered, "ordered"), (UnitVector, "unit_vector")]
        others =
          [ (PositiveOrdered, "positive_ordered"), (CholeskyFactorCorr, "cholesky_factor_corr"),
            (CorrMatrix, "corr_matrix"), (CovMatrix, "cov_matrix"), (CholeskyFactorCov, "cholesky_factor_cov"),
            (Above 1, "lower=1"), (Below 2, "upper=2"), (Between 1 2, "lower=1, upper=2")
          ]
    forM_ (vectors ++ others) $ \(constraint, written) -> do
      text <- right =<< programText (output "lp" . total =<< paramIn constraint "p" ["3", "3"])
      text `shouldContain` ("param(" ++ written ++ ")")

  it "returns the faults of a program" $ do
    let mismatch = (+) <$> input "a" ["N"] <*> param "b" ["K"]
    compile loops (output "lp" =<< named "fit" =<< mismatch) `shouldFailWith` (ProgramError, "in 'fit'")
    compile loops (output "lp" =<< mismatch) `shouldFailWith` (ProgramError, "in 'lp'")
    compile loops (param "a" [] >> param "a" [] >>= output "lp") `shouldFailWith` (ProgramError, "'a'")
    compile loops (fail "no such model") `shouldFailWith` (ProgramError, "no such model")
    compile loops (output "l\0p" 1) `shouldFailWith` (UsageError, "null character")
    compile loops (param "a" ["2"] >>= \a -> output "s" (callAlong [2 ^ (32 :: Int)] "sum" [a]))
      `shouldFailWith` (ProgramError, "axis")
    ofOne (call "exq" . pure) `shouldFailWith` (ProgramError, "exq")
    compileFunction loops (-1) sum `shouldFailWith` (ProgramError, "-1 arguments")
    compileText loops "output lp = typo" `shouldFailWith` (ProgramError, "unknown name 'typo'")
    compileText loops {settings = [("sped", "1")]} "output lp = 1" `shouldFailWith` (UsageError, "sped")

  it "lets the caller's own exceptions through" $
    ofOne (+ error "mine") `shouldThrow` errorCall "mine"
