-- | Errors. Inside the package, actions in 'IO' throw them, and every exported function returns them.
module Vecfuse.Internal.Error (Error (..), ErrorKind (..), attempt, check, checked, takeText, peekText) where

import Control.Exception (Exception (..), throwIO)
import Foreign
import Foreign.C
import qualified GHC.Foreign as Encoded
import GHC.IO.Encoding.Failure (CodingFailureMode (TransliterateCodingFailure))
import GHC.IO.Encoding.UTF8 (mkUTF8)
import qualified Vecfuse.Internal.Foreign as C

data ErrorKind
  = ProgramError -- ^ The program is wrong, or too large.
  | DataError -- ^ The data is malformed, or does not fit the program.
  | UsageError -- ^ The arguments are wrong.
  | UnavailableError -- ^ The strategy cannot run in this build or on this machine.
  | DeviceError
  | MemoryError
  | InternalError -- ^ A fault in vecfuse.
  | HostError -- ^ A host function failed.
  deriving (Eq, Ord, Show, Enum, Bounded)

-- | It is an 'Exception' too, so @either throwIO pure@ throws it.
data Error = Error {errorKind :: ErrorKind, errorMessage :: String}
  deriving (Eq, Show)

instance Exception Error where
  displayException = errorMessage

-- | Runs a function of the C interface. A result that is not finite is no error.
attempt :: C.Status -> IO (Either Error ())
attempt function = alloca $ \message -> do
  status <- function message
  if status >= 0 then pure (Right ()) else Left . Error (kindOf status) <$> (takeText =<< peek message)
  where
    kindOf status = case drop (fromIntegral (-1 - status)) [minBound ..] of
      kind : _ -> kind
      [] -> InternalError

check :: C.Status -> IO ()
check function = either throwIO pure =<< attempt function

-- | The same for a function with one result.
checked :: Storable a => (Ptr a -> C.Status) -> IO a
checked function = alloca $ \result -> check (function result) >> peek result

-- | The library's text is UTF-8 in every locale.
peekText :: CString -> IO String
peekText text
  | text == nullPtr = pure ""
  | otherwise = Encoded.peekCString (mkUTF8 TransliterateCodingFailure) text

takeText :: CString -> IO String
takeText text = peekText text <* C.messageFree text
