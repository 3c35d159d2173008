module ExampleSpec (spec) where

import Control.Monad (forM_)
import qualified Data.Vector.Storable as V
import Hmc
import Radon
import Support
import System.Random.MWC (create)
import Test.Hspec
import Vecfuse
import Vecfuse.Densities

-- | The mean and the standard deviation of each scalar, in 4,000 draws.
posterior :: Model -> IO (String -> (Double, Double))
posterior model = do
  generator <- create
  points <- right . mapM (constrain model) =<< sample model generator 4000
  pure $ \name -> meanAndSd [V.head values | point <- points, Just values <- [lookup name point]]

spec :: Spec
spec = do
  it "samples a known distribution" $ do
    summary <- posterior =<< modelOf (paramIn (Above 0) "g" [] >>= \g -> output "lp" (gammaLpdf g 9 3)) []
    summary "g" `shouldSatisfy` \(centre, spread) -> abs (centre - 3) < 0.1 && abs (spread - 1) < 0.1

  it "finds the parameters of a simulated survey" $ do
    summary <- posterior =<< modelOf radon . surveyData =<< simulate =<< create
    forM_ [("beta", -0.7), ("mu", 1.5), ("tau", 0.3), ("sigma", 0.75)] $ \(name, truth) ->
      (name, summary name) `shouldSatisfy` \(_, (centre, spread)) -> abs (centre - truth) < 3 * spread && spread < 0.1
