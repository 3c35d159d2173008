-- | Radon in homes: a linear regression with an intercept for each county.
module Radon (radon, Survey (..), surveyData, simulate) where

import qualified Data.Vector.Storable as V
import System.Random.MWC (GenIO, uniformRM)
import System.Random.MWC.Distributions (bernoulli, normal)
import Vecfuse
import Vecfuse.Densities

radon :: Program ()
radon = do
  storey <- input "floor" ["N"]
  logRadon <- input "log_radon" ["N"]
  county <- indexFrom1 "county" ["N"] "J"
  alphaRaw <- param "alpha_raw" ["J"]
  beta <- param "beta" []
  mu <- param "mu" []
  tau <- paramIn (Above 0) "tau" []
  sigma <- paramIn (Above 0) "sigma" []
  let alpha = mu + tau * alphaRaw
      fit = total (normalLpdf logRadon (alpha ! county + beta * storey) sigma)
      locations = total (normalLpdf alphaRaw 0 1) + normalLpdf beta 0 10 + normalLpdf mu 0 10
      scales = exponentialLpdf tau 1 + exponentialLpdf sigma 1
  output "lp" (fit + locations + scales)

data Survey = Survey {countyCount :: Int, counties :: V.Vector Int, floors, readings :: V.Vector Double}

surveyData :: Survey -> [Datum]
surveyData survey =
  [ scalar "J" (fromIntegral (countyCount survey)),
    integers "county" (counties survey),
    vector "floor" (floors survey),
    vector "log_radon" (readings survey)
  ]

-- | A survey of the size of Minnesota's, with beta = -0.7, mu = 1.5, tau = 0.3 and sigma = 0.75.
simulate :: GenIO -> IO Survey
simulate generator = do
  alpha <- V.replicateM count (normal 1.5 0.3 generator)
  places <- V.replicateM homes (uniformRM (1, count) generator)
  storeys <- V.replicateM homes (fromIntegral . fromEnum <$> bernoulli 0.17 generator)
  let reading place storey = normal (alpha V.! (place - 1) - 0.7 * storey) 0.75 generator :: IO Double
  Survey count places storeys <$> V.zipWithM reading places storeys
  where
    homes = 919
    count = 85
