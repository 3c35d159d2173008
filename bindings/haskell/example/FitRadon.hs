-- | Samples the radon model with four chains, which share one model; @+RTS -N@ runs them side by side.
-- Arguments name data files, as for models/radon.vf. Without any, it simulates a survey.
module Main (main) where

import Control.Concurrent (forkFinally, newEmptyMVar, putMVar, takeMVar)
import Control.Exception (displayException, throwIO)
import Control.Monad (forM, forM_, (<=<))
import qualified Data.Vector.Storable as V
import Hmc
import Radon
import System.Environment (getArgs)
import System.Exit (die)
import System.Random.MWC (create, initialize)
import Text.Printf (printf)
import Vecfuse

main :: IO ()
main = do
  paths <- getArgs
  given <- if null paths then surveyData <$> (simulate =<< create) else pure (map file paths)
  compiled <- orDie =<< compile defaultOptions radon
  model <- orDie =<< bind compiled given
  chains <- forM [1 .. 4] $ \seed -> do
    done <- newEmptyMVar
    generator <- initialize (V.singleton seed)
    done <$ forkFinally (sample model generator 1000) (putMVar done)
  draws <- concat <$> mapM (either throwIO pure <=< takeMVar) chains
  points <- orDie (mapM (constrain model) draws)
  putStrLn "         mean     sd"
  forM_ ["beta", "mu", "tau", "sigma"] $ \name ->
    uncurry (printf "%-6s %6.3f %6.3f\n" name) (meanAndSd [V.head v | point <- points, Just v <- [lookup name point]])

orDie :: Either Error a -> IO a
orDie = either (die . displayException) pure
