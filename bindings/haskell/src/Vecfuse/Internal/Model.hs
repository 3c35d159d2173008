-- | Compiling and binding.
module Vecfuse.Internal.Model
  ( Compiled, Model (..), Variable (..), compile, compileText, compileFunction, bind
  , dimension, parameters, constrainedParameters, outputs, levels
  ) where

import Control.Exception (try)
import Control.Monad (forM, when)
import Data.Char (isAscii, isPrint)
import Data.IORef
import Foreign
import Foreign.C (CInt, CString)
import System.IO.Unsafe (unsafePerformIO)
import Vecfuse.Internal.Data
import Vecfuse.Internal.Error
import Vecfuse.Internal.Expr
import qualified Vecfuse.Internal.Foreign as C
import Vecfuse.Internal.Handle
import Vecfuse.Internal.Options
import Vecfuse.Internal.Program
import Vecfuse.Internal.Text

-- | A program's code, which serves data of any size.
newtype Compiled = Compiled (ForeignPtr C.CCompiled)

-- | Code with data. It never changes, and any number of threads may share it.
data Model = Model
  { modelHandle :: !(ForeignPtr C.CModel),
    modelDimension :: !Int,
    modelParameters, modelConstrained, modelOutputs :: [Variable],
    idleWorkspaces :: !(IORef [ForeignPtr C.CWorkspace]),
    -- | Whether a gradient is short enough to keep the other threads waiting.
    isQuick :: !(IORef Bool)
  }

-- | A parameter or an output.
data Variable = Variable
  { variableName :: String,
    -- | Where it starts in its flat vector.
    variableOffset :: Int,
    variableSize :: Int,
    variableShape :: [Int],
    -- | The sizes of its axes, as they are written.
    variableAxes :: Shape,
    -- | Whether the flat vector goes through its last two axes column by column.
    variableByColumns :: Bool
  }
  deriving (Eq, Show)

compile :: Options -> Program () -> IO (Either Error Compiled)
compile options program = try . withBuilt program $ compileWith options . C.builderCompile

-- | Compiles a program in vecfuse's own language.
compileText :: Options -> String -> IO (Either Error Compiled)
compileText options text = try . withText text $ \cText -> compileWith options (C.compile cText nullPtr)

compileWith :: Options -> (Ptr CString -> Ptr (Ptr C.CCompiled) -> C.Status) -> IO Compiled
compileWith options create = withOptions options $ \cOptions -> do
  makeRoomFor handleBytes
  Compiled <$> managed (create cOptions) C.compiledFree

-- | A generous guess at a handle's memory, with the code that it may come to hold.
handleBytes :: Int
handleBytes = 256 * 1024

-- | Makes a model of a function of so many numbers, such as any of the type @Floating a => [a] -> a@.
compileFunction :: Options -> Int -> ([Expr] -> Expr) -> IO (Either Error Model)
compileFunction options count function = either (pure . Left) (`bind` []) =<< compile options program
  where
    program = do
      when (count < 0) $ fail ("a function cannot have " ++ show count ++ " arguments")
      output "f" . function =<< forM [0 .. count - 1] (\k -> param ('x' : show k) [])

-- | Checks and copies the data. Of two values with one name the later counts, but a file must agree with the rest.
bind :: Compiled -> [Datum] -> IO (Either Error Model)
bind (Compiled compiled) items = try $ do
  makeRoomFor . (+ handleBytes) . sum =<< mapM bytesOf items
  model <- withData items $ \cData -> withForeignPtr compiled $ \code -> managed (C.bind code cData) C.modelFree
  withForeignPtr model $ \cModel -> do
    free' <- variables cModel C.listParameters
    constrained <- variables cModel C.listConstrained
    results <- variables cModel C.listOutputs
    Model model (sum (map variableSize free')) free' constrained results <$> newIORef [] <*> newIORef False

variables :: Ptr C.CModel -> CInt -> IO [Variable]
variables model list = do
  count <- checked (C.modelCount model list)
  forM (take (fromIntegral count) [0 ..]) $ \position ->
    alloca $ \name -> alloca $ \cRank -> alloca $ \offset -> alloca $ \size -> do
      check (C.modelDescribe model list position name cRank offset size)
      rank <- fromIntegral <$> peek cRank
      allocaArray rank $ \lengths -> allocaArray rank $ \axes -> do
        byColumns <- checked (C.modelShape model list position lengths axes)
        Variable
          <$> (peekText =<< peek name)
          <*> (fromIntegral <$> peek offset)
          <*> (fromIntegral <$> peek size)
          <*> (map fromIntegral <$> peekArray rank lengths)
          <*> (mapM peekText =<< peekArray rank axes)
          <*> pure (toBool byColumns)

-- | The length of the flat vector of parameters.
dimension :: Model -> Int
dimension = modelDimension

-- | As the flat vector has them. One with a constraint has its free numbers there.
parameters :: Model -> [Variable]
parameters = modelParameters

-- | As they are declared.
constrainedParameters :: Model -> [Variable]
constrainedParameters = modelConstrained

outputs :: Model -> [Variable]
outputs = modelOutputs

-- | The labels of a size's groups, in the order of the elements of its vectors. It may have none.
levels :: Model -> Size -> [String]
levels model size
  | not (all (\letter -> isAscii letter && isPrint letter) size) = []
  | otherwise = unsafePerformIO . withForeignPtr (modelHandle model) $ \cModel ->
      withText size $ \cSize -> with 0 $ \cCount -> do
        check (C.modelLevels cModel cSize cCount nullPtr)
        count <- fromIntegral <$> peek cCount
        allocaArray count $ \texts -> do
          check (C.modelLevels cModel cSize cCount texts)
          mapM peekText =<< peekArray count texts
