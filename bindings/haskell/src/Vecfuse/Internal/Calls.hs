{-# LANGUAGE TupleSections #-}

-- | Values and derivatives. A model never changes, so these are pure.
--
-- Nothing here may catch an exception: rethrowing a timeout would make it the lasting value of the interrupted thunk.
-- An interrupted call just keeps its workspace, until it is resumed or collected.
module Vecfuse.Internal.Calls
  ( value, valueAndGradient, gradientInto, outputValue, jvp, vjp, hvp, hessian, constrain, unconstrain
  ) where

import Control.Monad (forM, forM_, unless, when)
import Control.Monad.Trans.Except (ExceptT (..), runExceptT)
import Data.IORef
import Data.List (elemIndex)
import qualified Data.Vector.Storable as V
import qualified Data.Vector.Storable.Mutable as MV
import Foreign
import Foreign.C (CSize)
import qualified Foreign.Concurrent
import GHC.Clock (getMonotonicTimeNSec)
import GHC.ForeignPtr (mallocPlainForeignPtrBytes, unsafeWithForeignPtr)
import System.IO.Unsafe (unsafeDupablePerformIO, unsafePerformIO)
import Vecfuse.Internal.Error
import qualified Vecfuse.Internal.Foreign as C
import Vecfuse.Internal.Model

type Vector = V.Vector Double

-- | The objective, which must be a scalar.
value :: Model -> Vector -> Either Error Double
value model x = case outputs model of
  objective : _ | null (variableShape objective) -> V.head <$> outputValue model (variableName objective) x
  _ -> refuse "the objective is not a scalar; use outputValue"

-- | The objective and its gradient.
valueAndGradient :: Model -> Vector -> Either Error (Double, Vector)
valueAndGradient model x = unsafeDupablePerformIO $ do
  -- One allocation holds both results.
  both <- mallocPlainForeignPtrBytes (8 * (size + 1))
  result <- unsafeWithForeignPtr both $ \cBoth -> gradientAt model x cBoth (advancePtr cBoth size)
  pure $! fmap (,V.unsafeFromForeignPtr0 both size) result
  where
    size = dimension model
{-# INLINE valueAndGradient #-}

-- | Writes the gradient to a vector of yours, which must not overlap the point, and gives the objective.
gradientInto :: Model -> Vector -> MV.IOVector Double -> IO (Either Error Double)
gradientInto model x gradient
  | MV.length gradient /= dimension model = pure (wrongLength "the gradient" (MV.length gradient) (dimension model))
  | otherwise = do
      result <- mallocPlainForeignPtrBytes 8
      unsafeWithForeignPtr (fst (MV.unsafeToForeignPtr0 gradient)) $ unsafeWithForeignPtr result . gradientAt model x
{-# INLINE gradientInto #-}

-- | The cheap way to keep memory alive is sound around this, since it is not sure to throw or to loop.
gradientAt :: Model -> Vector -> Ptr Double -> Ptr Double -> IO (Either Error Double)
gradientAt model x gradient result
  | V.length x /= dimension model = pure (wrongLength "x" (V.length x) (dimension model))
  | otherwise = unsafeWithForeignPtr (fst (V.unsafeToForeignPtr0 x)) $ \cX ->
      traverse (const (peek result)) =<< logDensity model cX gradient result
{-# INLINE gradientAt #-}

logDensity :: Model -> Ptr Double -> Ptr Double -> Ptr Double -> IO (Either Error ())
logDensity model x gradient result = do
  quick <- readIORef (isQuick model)
  status <- unsafeWithForeignPtr (modelHandle model) $ \cModel ->
    if quick then C.quickLogDensity count x gradient result cModel else timed cModel
  -- The callback has no message, so a failure is repeated in a workspace.
  if status >= 0
    then pure (Right ())
    else inWorkspace model $ \workspace -> C.gradient workspace count x gradient result
  where
    count = cSize (dimension model)
    -- An unsafe call is much cheaper, but holds up garbage collection and with it all other threads.
    timed cModel = do
      start <- getMonotonicTimeNSec
      status <- C.logDensity count x gradient result cModel
      end <- getMonotonicTimeNSec
      when (status == 0 && end - start < 20000) $ writeIORef (isQuick model) True
      pure status

-- | The elements of the named output, with its last axis fastest.
outputValue :: Model -> String -> Vector -> Either Error Vector
outputValue model name x = do
  (position, size) <- findOutput model name
  callAt model x size $ \workspace count cX -> C.value workspace position count cX (cSize size)

-- | The named output at a point, and its derivative along a direction.
jvp :: Model -> String -> Vector -> Vector -> Either Error (Vector, Vector)
jvp model name x direction = do
  (position, size) <- findOutput model name
  requireLength "the direction" direction (dimension model)
  fmap (V.splitAt size) . callAt model x (2 * size) $ \workspace count cX both message ->
    V.unsafeWith direction $ \cDirection ->
      C.jvp workspace position count cX cDirection (cSize size) both (advancePtr both size) message

-- | At a point, a vector times the Jacobian of the named output.
vjp :: Model -> String -> Vector -> Vector -> Either Error Vector
vjp model name x cotangent = do
  (position, size) <- findOutput model name
  requireLength "the cotangent" cotangent size
  callAt model x (dimension model) $ \workspace count cX result message ->
    V.unsafeWith cotangent $ \cCotangent -> C.vjp workspace position count cX (cSize size) cCotangent result message

-- | At a point, the objective's Hessian times a direction.
hvp :: Model -> Vector -> Vector -> Either Error Vector
hvp model x direction = do
  requireLength "the direction" direction (dimension model)
  callAt model x (dimension model) $ \workspace count cX result message ->
    V.unsafeWith direction $ \cDirection -> C.hvp workspace count cX cDirection result message

-- | The objective's Hessian, row by row.
hessian :: Model -> Vector -> Either Error Vector
hessian model x = callAt model x (dimension model * dimension model) C.hessian

-- | The parameters' own values by name, each with its last axis fastest.
constrain :: Model -> Vector -> Either Error [(String, Vector)]
constrain model x = do
  flat <- callAt model x size $ \workspace count cX -> C.constrain workspace count cX (cSize size)
  pure [(variableName each, fromFlat each (part each flat)) | each <- constrainedParameters model]
  where
    size = sum (map variableSize (constrainedParameters model))
    part each = V.slice (variableOffset each) (variableSize each)

-- | The inverse of 'constrain'. It takes the parameters in any order, and refuses a value that breaks its constraint.
unconstrain :: Model -> [(String, Vector)] -> Either Error Vector
unconstrain model point = do
  forM_ point $ \(name, _) ->
    unless (name `elem` map variableName declared) $ refuse ("the program has no parameter " ++ quoted name)
  flat <- fmap V.concat . forM declared $ \each -> do
    let name = variableName each
    case [values | (given, values) <- point, given == name] of
      [values] -> toFlat each values <$ requireLength (quoted name) values (variableSize each)
      [] -> refuse ("the point lacks the parameter " ++ quoted name)
      _ -> refuse ("the point has the parameter " ++ quoted name ++ " twice")
  callWith model flat (dimension model) $ \workspace count cFlat ->
    C.unconstrain workspace count cFlat (cSize (dimension model))
  where
    declared = constrainedParameters model

fromFlat, toFlat :: Variable -> Vector -> Vector
fromFlat each = maybe id (uncurry (flip transposeEach)) (byColumns each)
toFlat each = maybe id (uncurry transposeEach) (byColumns each)

-- | The rows and columns of a parameter's matrices, if the flat vector has them column by column.
byColumns :: Variable -> Maybe (Int, Int)
byColumns each = case reverse (variableShape each) of
  columns : rows : _ | variableByColumns each -> Just (rows, columns)
  _ -> Nothing

transposeEach :: Int -> Int -> Vector -> Vector
transposeEach rows columns values = V.generate (V.length values) $ \k ->
  let within = k `rem` (rows * columns)
      (column, row) = within `quotRem` rows
   in values V.! (k - within + row * columns + column)

-- | A function of the C interface that takes a vector with its length, and writes a result.
type Call = Ptr C.CWorkspace -> CSize -> Ptr Double -> Ptr Double -> C.Status

callAt, callWith :: Model -> Vector -> Int -> Call -> Either Error Vector
callAt model x size function = requireLength "x" x (dimension model) >> callWith model x size function
callWith model argument size function = unsafePerformIO $ do
  result <- MV.unsafeNew size
  outcome <- V.unsafeWith argument $ \cArgument -> MV.unsafeWith result $ \cResult ->
    inWorkspace model $ \workspace -> function workspace (cSize (V.length argument)) cArgument cResult
  traverse (const (V.unsafeFreeze result)) outcome

inWorkspace :: Model -> (Ptr C.CWorkspace -> C.Status) -> IO (Either Error ())
inWorkspace model function = runExceptT $ do
  workspace <- ExceptT $ maybe create (pure . Right) =<< atomicModifyIORef' (idleWorkspaces model) takeOne
  ExceptT $
    withForeignPtr workspace (attempt . function)
      <* atomicModifyIORef' (idleWorkspaces model) (\idle -> (workspace : idle, ()))
  where
    takeOne (first : rest) = (rest, Just first)
    takeOne [] = ([], Nothing)
    create = withForeignPtr (modelHandle model) $ \cModel -> alloca $ \made -> do
      outcome <- attempt (C.workspaceCreate cModel made)
      workspace <- peek made
      forM outcome $ \() -> Foreign.Concurrent.newForeignPtr workspace (C.workspaceFree workspace)

-- | Its position and its size.
findOutput :: Model -> String -> Either Error (CSize, Int)
findOutput model name = case elemIndex name (map variableName (outputs model)) of
  Just position -> Right (cSize position, variableSize (outputs model !! position))
  Nothing -> refuse ("the program has no output " ++ quoted name)

requireLength :: String -> Vector -> Int -> Either Error ()
requireLength what values size = when (V.length values /= size) $ wrongLength what (V.length values) size

wrongLength :: String -> Int -> Int -> Either Error a
wrongLength what given size = refuse (what ++ " has " ++ show given ++ " elements, but needs " ++ show size)

refuse :: String -> Either Error a
refuse = Left . Error UsageError

quoted :: String -> String
quoted name = "'" ++ name ++ "'"

cSize :: Int -> CSize
cSize = fromIntegral
