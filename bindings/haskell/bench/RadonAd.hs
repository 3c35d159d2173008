{-# LANGUAGE BangPatterns #-}
-- These flags make ad faster here.
{-# OPTIONS_GHC -fdicts-cheap -fspecialise-aggressively -funfolding-use-threshold=1000 #-}

-- | The radon model for the package ad, tuned: it uses the reverse mode for doubles, computes each intercept once,
-- and keeps the scale and the constants out of the loop over the rows.
module RadonAd (radonAd) where

import qualified Data.Vector as Boxed
import qualified Data.Vector.Storable as V
import Numeric.AD.Mode.Reverse.Double (auto, grad')
import Radon

radonAd :: Survey -> Boxed.Vector Double -> (Double, Boxed.Vector Double)
radonAd survey = grad' (logDensity auto survey)

logDensity :: Floating a => (Double -> a) -> Survey -> Boxed.Vector a -> a
logDensity lift (Survey count places storeys logRadon) x =
  lift constants + logTau - lift (rows - 1) * logSigma - tau - sigma
    - 0.5 * (squares / (sigma * sigma) + Boxed.foldl' addSquare 0 alphaRaw + 0.01 * (beta * beta + mu * mu))
  where
    alphaRaw = Boxed.take count x
    !beta = x Boxed.! count
    !mu = x Boxed.! (count + 1)
    !logTau = x Boxed.! (count + 2)
    !logSigma = x Boxed.! (count + 3)
    !tau = exp logTau
    !sigma = exp logSigma
    !alpha = Boxed.map (\raw -> mu + tau * raw) alphaRaw
    addSquare !sofar !term = sofar + term * term
    squares = V.ifoldl' (\sofar row y -> addSquare sofar (lift y - expected row)) 0 logRadon
    expected row = case V.unsafeIndex storeys row of
      0 -> intercept
      storey -> intercept + beta * lift storey
      where
        intercept = Boxed.unsafeIndex alpha (V.unsafeIndex places row - 1)
    rows = fromIntegral (V.length logRadon)
    constants = -0.5 * log (2 * pi) * (rows + fromIntegral count + 2) - 2 * log 10
{-# INLINE logDensity #-}
