module Support (right, modelOf, modelOfText, loops, shouldBeNear, shouldFailWith, v) where

import Control.Exception (throwIO)
import qualified Data.Vector.Storable as V
import Test.Hspec
import Vecfuse

right :: Either Error a -> IO a
right = either throwIO pure

modelOf :: Program () -> [Datum] -> IO Model
modelOf program given = right =<< (`bind` given) =<< right =<< compile defaultOptions program

modelOfText :: String -> [Datum] -> IO Model
modelOfText text given = right =<< (`bind` given) =<< right =<< compileText defaultOptions text

-- | For tests that make many models, or large ones.
loops :: Options
loops = defaultOptions {settings = [("strategy", "loops")]}

v :: [Double] -> V.Vector Double
v = V.fromList

shouldBeNear :: HasCallStack => Either Error (V.Vector Double) -> [Double] -> Expectation
shouldBeNear result expected = do
  actual <- V.toList <$> right result
  (actual, expected) `shouldSatisfy` \_ -> length actual == length expected && and (zipWith isNear actual expected)
  where
    isNear a b = abs (a - b) <= 1e-12 * abs b + 1e-14

shouldFailWith :: HasCallStack => IO (Either Error a) -> (ErrorKind, String) -> Expectation
shouldFailWith action (kind, words') = action >>= either examine (const (expectationFailure "there was no error"))
  where
    examine failure = do
      errorMessage failure `shouldContain` words'
      errorKind failure `shouldBe` kind
