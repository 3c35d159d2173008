module DataSpec (spec) where

import Control.Exception (bracket)
import qualified Data.Vector.Storable as V
import Support
import System.Directory (getTemporaryDirectory, removeFile)
import System.IO
import Test.Hspec
import Vecfuse

totals :: Program ()
totals = do
  y <- input "y" ["N"]
  group <- index "group" ["N"] "J"
  output "totals" (call "scatter_add" [y, group])

spec :: Spec
spec = do
  let y = vector "y" (v [1, 2, 4])
      totalsOf model = outputValue model "totals" V.empty
      bindTotals given = (`bind` given) =<< right =<< compile loops totals

  it "takes positions, and slices of vectors" $ do
    let slice = V.drop 1 (v [9, 1, 2, 4])
    model <- modelOf totals [vector "y" slice, integers "group" (V.fromList [1, 0, 1]), scalar "J" 3]
    totalsOf model `shouldBe` Right (v [2, 5, 0])
    levels model "J" `shouldBe` []

  it "takes labels in any script, with or without levels" $ do
    let group = labels "group" ["Zürich", "東京", "Zürich"]
    sorted <- modelOf totals [y, group]
    (levels sorted "J", totalsOf sorted) `shouldBe` (["Zürich", "東京"], Right (v [5, 2]))
    stated <- modelOf totals [y, group, labels "J" ["東京", "Oslo", "Zürich"]]
    totalsOf stated `shouldBe` Right (v [2, 0, 5])

  it "has the levels of any size" $ do
    model <- modelOfText "index g[N] into J\noutput count = 1 * J" [labels "g" ["b", "a"]]
    map (levels model) ["J", "N", "other", "J\0"] `shouldBe` [["a", "b"], [], [], []]

  it "matches values to groups by label" $ do
    let given = [labels "g" ["a", "b"], byLabel ["b", "a"] (vector "u" (v [1, 2]))]
    model <- modelOfText "data u[J]\nindex g[N] into J\noutput r = u[g]" given
    outputValue model "r" V.empty `shouldBe` Right (v [2, 1])

  it "takes arrays with the last axis fastest, and empty ones" $ do
    let given = [array "a" [2, 2, 3] (v [0 .. 11]), vector "e" V.empty]
    model <- modelOfText "data a[I, J, K], e[N]\noutput r = a[1, 0] + sum(e)" given
    outputValue model "r" V.empty `shouldBe` Right (v [6, 7, 8])

  it "reads files and JSON, and refuses a file that contradicts the rest" $ do
    folder <- getTemporaryDirectory
    bracket (openTempFile folder "rows.csv") (removeFile . fst) $ \(path, handle) -> do
      hPutStr handle "y,group\n1,b\n2,a\n" >> hClose handle
      model <- modelOf totals [file path, json "{\"J\": [\"b\", \"a\"]}"]
      totalsOf model `shouldBe` Right (v [1, 2])
      bindTotals [file path, vector "y" (v [3, 4])] `shouldFailWith` (DataError, "'y'")

  it "returns the faults of the data" $ do
    bindTotals [y] `shouldFailWith` (DataError, "group")
    bindTotals [y, integers "group" (V.fromList [0, 1, 2]), scalar "J" 2] `shouldFailWith` (DataError, "group")
    bindTotals [matrix "y" (2, 2) (v [1])] `shouldFailWith` (DataError, "do not fill the shape [2,2]")
    bindTotals [matrix "y" (-1, -1) (v [1])] `shouldFailWith` (DataError, "do not fill")
    bindTotals [array "y" [2 ^ (32 :: Int), 2 ^ (32 :: Int)] V.empty] `shouldFailWith` (DataError, "do not fill")
    bindTotals [y, labels "group" ["a\0b", "a", "a"]] `shouldFailWith` (UsageError, "null character")
    bindTotals [y, labels "group" ["\xDCFC", "a", "a"]] `shouldFailWith` (UsageError, "not Unicode")
    bindTotals [byLabel ["a"] (json "{}")] `shouldFailWith` (UsageError, "byLabel")
    bindTotals [file "no such file.csv"] `shouldFailWith` (UsageError, "no such file.csv")
