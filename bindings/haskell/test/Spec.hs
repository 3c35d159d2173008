module Main (main) where

import qualified CallsSpec
import qualified DataSpec
import qualified ExampleSpec
import qualified ExprSpec
import qualified RuntimeSpec
import System.Environment (getArgs)
import Test.Hspec

main :: IO ()
main = do
  arguments <- getArgs
  if arguments == [RuntimeSpec.exitFlag] then RuntimeSpec.exitDuringCalls else hspec $ do
    describe "expressions" ExprSpec.spec
    describe "data" DataSpec.spec
    describe "calls" CallsSpec.spec
    describe "threads, laziness and lifetimes" RuntimeSpec.spec
    describe "the example" ExampleSpec.spec
