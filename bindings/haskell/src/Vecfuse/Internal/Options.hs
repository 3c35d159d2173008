-- | The options of a compilation.
module Vecfuse.Internal.Options (Options (..), defaultOptions, withOptions) where

import Foreign (Ptr)
import Foreign.C (CString)
import Vecfuse.Internal.Text

data Options = Options
  { -- | Whether the objective has the log-Jacobians of the constraints, as a sampler needs. Turn it off to find a mode.
    jacobian :: Bool,
    -- | Any others of the C interface, such as @[(\"strategy\", \"loops\"), (\"threads\", \"4\")]@.
    settings :: [(String, String)]
  }
  deriving (Eq, Show)

defaultOptions :: Options
defaultOptions = Options {jacobian = True, settings = []}

withOptions :: Options -> (Ptr CString -> IO a) -> IO a
withOptions options = withTexts [key ++ "=" ++ text | (key, text) <- pairs] . const
  where
    pairs = ("jacobian", if jacobian options then "true" else "false") : settings options
