-- | Hamiltonian Monte Carlo, which tunes its step and a diagonal metric.
module Hmc (sample, meanAndSd) where

import Control.Exception (throwIO)
import Control.Monad (foldM)
import qualified Data.Vector.Storable as V
import System.Random.MWC (GenIO, uniformRM)
import System.Random.MWC.Distributions (standard)
import Vecfuse (Model, dimension, valueAndGradient)

type Vector = V.Vector Double

data Point = Point {position :: !Vector, logDensity :: !Double, slope :: !Vector}

data Chain = Chain {current :: !Point, step :: !Double, scales :: !Vector, draws :: [Vector]}

-- | So many draws of the free numbers, after a warm-up of 1,000.
sample :: Model -> GenIO -> Int -> IO [Vector]
sample model generator count = do
  start <- pointAt model (V.replicate (dimension model) 0)
  rough <- run 0.1 200 (Chain start 0.01 (V.replicate (dimension model) 1) [])
  settled <- run 0.1 500 rough
  let spread k = max 1e-8 . snd . meanAndSd $ map (V.! k) (draws settled)
  tuned <- run 0.05 300 settled {scales = V.generate (dimension model) spread}
  draws <$> run 0 count tuned
  where
    run rate turns chain = foldM (\now _ -> transition model generator rate now) chain {draws = []} [1 .. turns :: Int]

pointAt :: Model -> Vector -> IO Point
pointAt model x = either throwIO (pure . uncurry (Point x)) (valueAndGradient model x)

-- | One draw. The step moves at the given rate towards one of which 80% are accepted.
transition :: Model -> GenIO -> Double -> Chain -> IO Chain
transition model generator rate chain = do
  momentum <- V.replicateM (dimension model) (standard generator)
  leaps <- uniformRM (1, 32 :: Int) generator
  end <- foldM (\state _ -> leapfrog state) (current chain, momentum) [1 .. leaps]
  let gain = energy (current chain, momentum) - energy end
      acceptance = if isNaN gain then 0 else min 1 (exp gain)
  chance <- uniformRM (0, 1) generator
  let next = if chance < acceptance then fst end else current chain
      tuned = step chain * exp (rate * (acceptance - 0.8))
  pure $! chain {current = next, step = tuned, draws = position next : draws chain}
  where
    energy (point, momentum) = V.sum (V.map (\p -> p * p / 2) momentum) - logDensity point
    advance time = V.zipWith3 (\scale from speed -> from + time * scale * speed) (scales chain)
    leapfrog (point, momentum) = do
      let halfway = advance (step chain / 2) momentum (slope point)
      next <- pointAt model (advance (step chain) (position point) halfway)
      pure (next, advance (step chain / 2) halfway (slope next))

meanAndSd :: [Double] -> (Double, Double)
meanAndSd values = (centre, sqrt (sum [(each - centre) * (each - centre) | each <- values] / (count - 1)))
  where
    count = fromIntegral (length values)
    centre = sum values / count
