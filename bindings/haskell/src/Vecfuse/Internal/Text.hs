-- | Strings for C.
module Vecfuse.Internal.Text (withText, withTexts, withPath) where

import Control.Exception (throwIO)
import Control.Monad (when)
import Data.Char (GeneralCategory (Surrogate), generalCategory)
import Foreign
import Foreign.C
import qualified GHC.Foreign as Encoded
import GHC.IO.Encoding (getFileSystemEncoding, utf8)
import Vecfuse.Internal.Error

withText :: String -> (CString -> IO a) -> IO a
withText text use = requireUnicode text >> Encoded.withCString utf8 text use

-- | The number of strings, and an array of them that ends in NULL.
withTexts :: [String] -> (CSize -> Ptr CString -> IO a) -> IO a
withTexts texts use = do
  mapM_ requireUnicode texts
  -- One block, since a column of labels may have millions.
  Encoded.withCStringLen utf8 (concatMap (++ "\0") texts) $ \(block, _) ->
    allocaArray0 count $ \starts -> do
      let fill k start
            | k == count = pokeElemOff starts k nullPtr
            | otherwise = do
                pokeElemOff starts k start
                bytes <- lengthArray0 0 start
                fill (k + 1) (start `plusPtr` (bytes + 1))
      fill 0 block
      use (fromIntegral count) starts
  where
    count = length texts

withPath :: FilePath -> (CString -> IO a) -> IO a
withPath path use = do
  requireNoNull path
  encoding <- getFileSystemEncoding
  Encoded.withCString encoding path use

requireNoNull :: String -> IO ()
requireNoNull text = when ('\0' `elem` text) $ refuse text "has a null character"

requireUnicode :: String -> IO ()
requireUnicode text = do
  requireNoNull text
  when (any ((== Surrogate) . generalCategory) text) $ refuse text "is not Unicode; was it read in another encoding?"

refuse :: String -> String -> IO a
refuse text fault = throwIO . Error UsageError $ unwords ["the text", show (take 60 text), fault]
