{-# LANGUAGE CPP #-}

-- | What a gradient costs over the same call from C and, with the flag ad, beside that package.
module Main (main) where

import Control.Exception (evaluate, throwIO)
import Control.Monad (forM_, unless, void)
import Data.List (intercalate)
import qualified Data.Vector.Storable as V
import qualified Data.Vector.Storable.Mutable as MV
import Foreign (Ptr)
import Foreign.C
import Radon
import System.Exit (die)
import System.Random.MWC (create)
import Text.Printf (printf)
import Timing
import Vecfuse
#ifdef WITH_AD
import Data.Foldable (foldl')
import RadonAd
#endif

data Workspace

foreign import ccall "workspace_for" workspaceFor :: CString -> CString -> IO (Ptr Workspace)
foreign import ccall "repeat_gradient"
  repeatGradient :: Ptr Workspace -> CSize -> Ptr Double -> Ptr Double -> CInt -> IO Double

main :: IO ()
main = do
  survey <- simulate =<< create
  overhead "One parameter" (param "a" [] >>= \a -> output "lp" (a * a)) "{}"
  overhead "Radon" radon (asJson survey)
  againstAd survey

overhead :: String -> Program () -> String -> IO ()
overhead title program given = do
  model <- modelOf defaultOptions program [json given]
  text <- orThrow =<< programText program
  workspace <- withCString text $ withCString given . workspaceFor
  buffer <- MV.new (dimension model)
  let x = pointOf model
      fromC calls = V.unsafeWith x $ \cX -> MV.unsafeWith buffer $ \cGradient ->
        repeatGradient workspace (fromIntegral (dimension model)) cX cGradient (fromIntegral (calls :: Int))
  expected <- (,) <$> fromC 1 <*> V.freeze buffer
  requireAgreement "C" expected =<< orThrow (valueAndGradient model x)
  inC : others <- medians [void . fromC, repeatedly (\y -> orThrow =<< gradientInto model y buffer) x, pureCalls model]
  printf "%s\n  %-18s %8.1f ns\n" title "C" inC
  forM_ (zip ["gradientInto", "valueAndGradient"] others) $ \(name, time) ->
    printf "  %-18s %8.1f ns, %.1f over C\n" name time (time - inC)

againstAd :: Survey -> IO ()
#ifdef WITH_AD
againstAd survey = do
  rewritten <- modelOf defaultOptions radon (surveyData survey)
  plain <- modelOf defaultOptions {settings = [("rewrite_data", "false")]} radon (surveyData survey)
  let x = pointOf plain
      boxed = V.convert x
      withAd point = case radonAd survey point of (lp, gradient) -> evaluate (foldl' (flip seq) lp gradient)
      expected = V.convert <$> radonAd survey boxed
  forM_ [rewritten, plain] $ \model -> requireAgreement "ad" expected =<< orThrow (valueAndGradient model x)
  inAd : others <- medians [repeatedly withAd boxed, pureCalls rewritten, pureCalls plain]
  printf "Radon, beside ad\n  %-18s %8.1f ns\n" "ad" inAd
  forM_ (zip ["vecfuse", "without rewrites"] others) $ \(name, time) ->
    printf "  %-18s %8.1f ns, %.0f times as fast\n" name time (inAd / time)
#else
againstAd _ = putStrLn "To compare with the package ad, add --flags=ad."
#endif

pureCalls :: Model -> Batch
pureCalls model = repeatedly (\x -> evaluate . snd =<< orThrow (valueAndGradient model x)) (pointOf model)

requireAgreement :: String -> (Double, V.Vector Double) -> (Double, V.Vector Double) -> IO ()
requireAgreement peer a b = unless (V.and (V.zipWith isClose (uncurry V.cons a) (uncurry V.cons b))) $
  die ("The results differ from those of " ++ peer)
  where
    isClose p q = abs (p - q) <= 1e-10 * (1 + abs q)

pointOf :: Model -> V.Vector Double
pointOf model = V.generate (dimension model) (\k -> 0.5 * cos (fromIntegral k))

modelOf :: Options -> Program () -> [Datum] -> IO Model
modelOf options program given = orThrow =<< (`bind` given) =<< orThrow =<< compile options program

asJson :: Survey -> String
asJson (Survey count places storeys logRadon) = "{" ++ intercalate ", " members ++ "}"
  where
    members = [member "J" count, member "county" places, member "floor" storeys, member "log_radon" logRadon]
    member :: Show a => String -> a -> String
    member name item = show name ++ ": " ++ show item

orThrow :: Either Error a -> IO a
orThrow = either throwIO pure
