module RuntimeSpec (spec, exitFlag, exitDuringCalls) where

import Control.Concurrent
import Control.Exception (evaluate, throwIO)
import Control.Monad (forM, forM_, replicateM_, (<=<))
import qualified Data.Vector.Storable as V
import GHC.Conc (par)
import Support
import System.Environment (getExecutablePath)
import System.Exit (ExitCode (ExitSuccess))
import System.Mem (performMajorGC)
import System.Process (readProcessWithExitCode)
import System.Timeout (timeout)
import Test.Hspec
import Vecfuse

-- | Its rows are kept, so that a call takes as long as they need.
squares :: IO Compiled
squares = right =<< compileText options "data y[N]\nparam a\noutput lp = sum((y - a)^2)"
  where
    options = defaultOptions {settings = [("rewrite_data", "false")]}

onesModel :: Int -> Compiled -> IO Model
onesModel rows compiled = right =<< bind compiled [vector "y" (V.replicate rows 1)]

expected :: Int -> Double -> Either Error (Double, V.Vector Double)
expected rows a = Right (fromIntegral rows * (a - 1) * (a - 1), v [fromIntegral rows * 2 * (a - 1)])

concurrently :: [IO a] -> IO [a]
concurrently actions = mapM (either throwIO pure <=< takeMVar) =<< forM actions start
  where
    start action = newEmptyMVar >>= \done -> done <$ forkFinally action (putMVar done)

residentMiB :: IO Int
residentMiB = do
  status <- map words . lines <$> readFile "/proc/self/status"
  evaluate (sum [read kib `div` 1024 | "VmRSS:" : kib : _ <- status])

exitFlag :: String
exitFlag = "--exit-during-calls"

exitDuringCalls :: IO ()
exitDuringCalls = do
  model <- onesModel 2000000 =<< squares
  started <- newEmptyMVar
  replicateM_ 2 . forkIO . forM_ [1 ..] $ \a -> evaluate (valueAndGradient model (v [a])) >> tryPutMVar started ()
  replicateM_ 4 (takeMVar started)

spec :: Spec
spec = do
  forM_ [10, 300000] $ \rows -> it ("shares a model of " ++ show rows ++ " rows among threads") $ do
    model <- onesModel rows =<< squares
    let calls first = forM_ [first .. first + 200] $ \a -> do
          valueAndGradient model (v [a]) `shouldBe` expected rows a
          value model (v [a]) `shouldBe` (fst <$> expected rows a)
    _ <- concurrently (replicateM_ 10 (performMajorGC >> yield) : map calls [0, 1000 .. 7000])
    pure ()

  it "compiles and binds in several threads" $ do
    models <- concurrently [onesModel rows =<< squares | rows <- [1 .. 8]]
    [valueAndGradient model (v [3]) | model <- models] `shouldBe` map (`expected` 3) [1 .. 8]

  it "keeps a model alive for results that are not yet evaluated" $ do
    results <- (\model -> [valueAndGradient model (v [a]) | a <- [1 .. 500]]) <$> (onesModel 100 =<< squares)
    replicateM_ 3 (performMajorGC >> threadDelay 1000)
    foldr par () results `seq` reverse results `shouldBe` map (expected 100) [500, 499 .. 1]

  it "resumes a result that a timeout interrupted" $ do
    model <- onesModel 1000000 =<< squares
    forM_ [1 .. 30] $ \a -> do
      let results = (valueAndGradient model (v [a]), hessian model (v [a]))
      _ <- timeout 50 (evaluate (fst results))
      _ <- timeout 50 (evaluate (snd results))
      results `shouldBe` (expected 1000000 a, Right (v [2000000]))

  it "frees the models of a loop that allocates little itself" $ do
    compiled <- squares
    let given = [vector "y" (V.enumFromN 0 2000000)]
    first <- residentMiB
    sizes <- forM [1 .. 100] $ \a -> do
      model <- right =<< bind compiled given
      _ <- right (value model (v [a]))
      residentMiB
    -- All of them would take 1,600 MiB.
    maximum sizes - first `shouldSatisfy` (< 600)

  it "exits while other threads are in calls" $ do
    self <- getExecutablePath
    replicateM_ 5 $ readProcessWithExitCode self [exitFlag] "" `shouldReturn` (ExitSuccess, "", "")
