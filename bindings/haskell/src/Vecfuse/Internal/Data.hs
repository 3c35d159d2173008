-- | The data that a program is bound to.
module Vecfuse.Internal.Data
  ( Datum, scalar, vector, integers, matrix, array, labels, byLabel, json, file, withData, bytesOf
  ) where

import Control.Exception (IOException, handle, throwIO)
import Control.Monad (when)
import Data.List (partition)
import qualified Data.Vector.Storable as V
import Foreign
import System.IO (IOMode (ReadMode), hFileSize, withBinaryFile)
import Vecfuse.Internal.Error
import qualified Vecfuse.Internal.Foreign as C
import Vecfuse.Internal.Handle
import Vecfuse.Internal.Text

-- | A named value, or a source of several.
data Datum
  = Numbers String [Int] (V.Vector Double)
  | Labels String [String]
  | ByLabel [String] Datum
  | Json String
  | File FilePath

-- | A number, or the value of a size.
scalar :: String -> Double -> Datum
scalar name = Numbers name [] . V.singleton

vector :: String -> V.Vector Double -> Datum
vector name values = Numbers name [V.length values] values

-- | Counts, or the positions of an index.
integers :: String -> V.Vector Int -> Datum
integers name = vector name . V.map fromIntegral

-- | The numbers of rows and columns, and the elements row by row.
matrix :: String -> (Int, Int) -> V.Vector Double -> Datum
matrix name (rows, columns) = Numbers name [rows, columns]

-- | The length of each axis, and the elements with the last axis fastest.
array :: String -> [Int] -> V.Vector Double -> Datum
array = Numbers

-- | The entries of an index, or the levels of a size.
labels :: String -> [String] -> Datum
labels = Labels

-- | Says which group each entry, or each row, belongs to.
byLabel :: [String] -> Datum -> Datum
byLabel = ByLabel

-- | The members of a JSON object in CmdStan's format.
json :: String -> Datum
json = Json

-- | The arrays of a JSON, CSV or TSV file.
file :: FilePath -> Datum
file = File

-- | Files come last, because the library then refuses one that contradicts anything else.
withData :: [Datum] -> (Ptr C.CData -> IO a) -> IO a
withData items use = temporary C.dataCreate C.dataFree $ \target -> mapM_ (set target) (others ++ files) >> use target
  where
    (files, others) = partition isFile items
    isFile File {} = True
    isFile _ = False

set :: Ptr C.CData -> Datum -> IO ()
set target datum = case datum of
  Numbers name shape values -> do
    when (any (< 0) shape || product (map toInteger shape) /= toInteger (V.length values)) . throwIO . Error DataError $
      "'" ++ name ++ "' has " ++ show (V.length values) ++ " elements, which do not fill the shape " ++ show shape
    withText name $ \cName -> withArrayLen (map fromIntegral shape) $ \rank cShape ->
      V.unsafeWith values (check . C.dataSet target cName (fromIntegral rank) cShape)
  Labels name texts -> setTexts C.dataSetLabels name texts
  ByLabel keys inner@(Numbers name _ _) -> set target inner >> setTexts C.dataSetKeys name keys
  ByLabel keys inner@(Labels name _) -> set target inner >> setTexts C.dataSetKeys name keys
  ByLabel _ _ -> throwIO (Error UsageError "byLabel takes one array, or one list of labels")
  Json text -> withText text (check . C.dataSetJson target)
  File path -> withPath path (check . C.dataRead target)
  where
    setTexts function name texts =
      withText name $ \cName -> withTexts texts $ \count -> check . function target cName count

-- | About what the library keeps of it.
bytesOf :: Datum -> IO Int
bytesOf datum = case datum of
  Numbers _ _ values -> pure (8 * V.length values)
  Labels _ texts -> pure (8 * length texts)
  ByLabel _ inner -> bytesOf inner
  Json text -> pure (length text)
  File path -> handle unknown (fromInteger <$> withBinaryFile path ReadMode hFileSize)
  where
    unknown :: IOException -> IO Int
    unknown _ = pure 0
