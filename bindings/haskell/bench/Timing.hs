-- Without this, GHC would lift a pure call out of the loop that repeats it.
{-# OPTIONS_GHC -fno-full-laziness #-}

-- | Times several ways of doing one thing, in turns, so that a busy machine slows them alike.
module Timing (Batch, repeatedly, medians) where

import Control.Monad (replicateM, when, zipWithM)
import Data.List (sort, transpose)
import GHC.Clock (getMonotonicTimeNSec)

-- | Makes so many calls.
type Batch = Int -> IO ()

repeatedly :: (a -> IO b) -> a -> Batch
repeatedly function argument = go
  where
    go calls = when (calls > 0) (function argument >> go (calls - 1))
{-# NOINLINE repeatedly #-}

-- | The nanoseconds of one call of each: the median of 501 batches of at least 1 ms, with their garbage collections.
medians :: [Batch] -> IO [Double]
medians batches = do
  counts <- mapM (\batch -> batch 3 >> calibrate 1 batch) batches
  turns <- replicateM 501 (zipWithM perCall batches counts)
  pure [sort times !! 250 | times <- transpose turns]
  where
    calibrate calls batch = do
      time <- perCall batch calls
      if time * fromIntegral calls > 1e6 then pure calls else calibrate (2 * calls) batch

perCall :: Batch -> Int -> IO Double
perCall batch calls = do
  start <- getMonotonicTimeNSec
  batch calls
  end <- getMonotonicTimeNSec
  pure (fromIntegral (end - start) / fromIntegral calls)
