{-# LANGUAGE GeneralizedNewtypeDeriving #-}

-- | Declarations, and handing their expressions to the library's builder.
module Vecfuse.Internal.Program
  ( Program, Constraint (..), input, index, indexFrom1, param, paramIn, named, output, withBuilt, programText
  ) where

import Control.Exception (throwIO, try)
import Control.Monad (when)
import Control.Monad.Trans.Reader (ReaderT (..))
import Data.IORef
import qualified Data.IntMap.Strict as IntMap
import Data.List (intercalate)
import Foreign
import Foreign.C (CInt, CString)
import Vecfuse.Internal.Error
import Vecfuse.Internal.Expr
import qualified Vecfuse.Internal.Foreign as C
import Vecfuse.Internal.Handle
import Vecfuse.Internal.Text

-- | Declares inputs, parameters and outputs, in order. It has no other effects, so an 'Expr' cannot leave it.
newtype Program a = Program (ReaderT Builder IO a)
  deriving (Functor, Applicative, Monad)

-- | For patterns such as @[a, b] <- mapM declare names@.
instance MonadFail Program where
  fail message = statement $ \_ -> throwIO (Error ProgramError message)

data Builder = Builder {handle :: Ptr C.CBuilder, visited :: IORef (IntMap.IntMap C.Node)}

-- | The values that a parameter may have. Bounds may depend on data and on earlier parameters.
data Constraint
  = Above Expr
  | Below Expr
  | Between Expr Expr
  | Simplex
  | SumToZero
  | Ordered
  | PositiveOrdered
  | UnitVector
  | CholeskyFactorCorr
  | CorrMatrix
  | CovMatrix
  | CholeskyFactorCov

statement :: (Builder -> IO a) -> Program a
statement = Program . ReaderT

declare :: String -> Shape -> (Builder -> CString -> CString -> IO C.Node) -> Program Expr
declare name shape make = statement $ \builder ->
  withText name $ \cName -> withText (intercalate ", " shape) $ fmap Built . make builder cName

-- | Data, which gets its values from 'Vecfuse.bind'.
input :: String -> Shape -> Program Expr
input name shape = declare name shape $ \builder cName -> checked . C.builderData (handle builder) cName

-- | Positions in axes of the given size, as labels or as numbers from 0 or from 1.
index, indexFrom1 :: String -> Shape -> Size -> Program Expr
index = indexFrom 0
indexFrom1 = indexFrom 1

indexFrom :: CInt -> String -> Shape -> Size -> Program Expr
indexFrom first name shape into = declare name shape $ \builder cName cShape ->
  withText into $ \cInto -> checked (C.builderIndex (handle builder) cName cShape cInto first)

-- | What to differentiate by. The flat vector has the parameters in the order of their declarations.
param :: String -> Shape -> Program Expr
param = parameter "" Nothing Nothing

-- | The result is the constrained value, and the flat vector has its free numbers.
paramIn :: Constraint -> String -> Shape -> Program Expr
paramIn constraint = case constraint of
  Above lower -> parameter "" (Just lower) Nothing
  Below upper -> parameter "" Nothing (Just upper)
  Between lower upper -> parameter "" (Just lower) (Just upper)
  Simplex -> called "simplex"
  SumToZero -> called "sum_to_zero"
  Ordered -> called "ordered"
  PositiveOrdered -> called "positive_ordered"
  UnitVector -> called "unit_vector"
  CholeskyFactorCorr -> called "cholesky_factor_corr"
  CorrMatrix -> called "corr_matrix"
  CovMatrix -> called "cov_matrix"
  CholeskyFactorCov -> called "cholesky_factor_cov"
  where
    called kind = parameter kind Nothing Nothing

parameter :: String -> Maybe Expr -> Maybe Expr -> String -> Shape -> Program Expr
parameter kind lower upper name shape = declare name shape $ \builder cName cShape -> do
  let bound = maybe (pure 0) (build builder name)
  cLower <- bound lower
  cUpper <- bound upper
  withText kind $ \cKind -> checked (C.builderParam (handle builder) cName cShape cKind cLower cUpper)

-- | The same value. A message about any new part of it starts with the name.
named :: String -> Expr -> Program Expr
named name expr = statement $ \builder -> Built <$> build builder name expr

-- | A result. The first is the objective.
output :: String -> Expr -> Program ()
output name expr = statement $ \builder -> do
  node <- build builder name expr
  withText name $ \cName -> check (C.builderOutput (handle builder) cName node)

build :: Builder -> String -> Expr -> IO C.Node
build builder name root = label name *> visit 0 root <* label ""
  where
    label text = withText text $ \cText -> check (C.builderLabel (handle builder) cText 0 0)

    visit :: Int -> Expr -> IO C.Node
    visit _ (Built node) = pure node
    visit _ (Constant number) = checked (C.builderConstant (handle builder) number)
    visit depth (Apply identity operation arguments) =
      maybe firstVisit pure . IntMap.lookup identity =<< readIORef (visited builder)
      where
        firstVisit = do
          when (depth > mostOperations) . throwIO . Error ProgramError $
            "in '" ++ name ++ "': the expression is more than " ++ show mostOperations
              ++ " operations deep; is a value defined in terms of itself?"
          node <- add (handle builder) (visit (depth + 1)) operation arguments
          node <$ modifyIORef' (visited builder) (IntMap.insert identity node)

-- | The library's limit on a program, so no expression that it could take is deeper.
mostOperations :: Int
mostOperations = 1200000

add :: Ptr C.CBuilder -> (Expr -> IO C.Node) -> Operation -> [Expr] -> IO C.Node
add builder visit operation arguments = do
  nodes <- mapM visit arguments
  let with' text function = withText text $ \cText -> withArrayLen nodes $ \count ->
        checked . function cText (fromIntegral count)
  case operation of
    Call name -> with' name (C.builderCall builder)
    CallAlong axes keeps name -> withArrayLen (map saturated axes) $ \axisCount cAxes ->
      with' name $ \cName count cNodes ->
        C.builderCallAlong builder cName count cNodes (fromIntegral axisCount) cAxes (fromBool keeps)
    Subscript array items -> with' items . C.builderSubscript builder =<< visit array
    SizeOf size -> withText size (checked . C.builderSize builder)
  where
    -- Wrapping around could turn a wrong axis into one that exists.
    saturated = fromIntegral . max (fromIntegral (minBound :: CInt)) . min (fromIntegral (maxBound :: CInt))

withBuilt :: Program () -> (Ptr C.CBuilder -> IO a) -> IO a
withBuilt (Program statements) use = temporary (C.builderCreate nullPtr) C.builderFree $ \builder -> do
  runReaderT statements . Builder builder =<< newIORef IntMap.empty
  use builder

-- | The program in vecfuse's own language.
programText :: Program () -> IO (Either Error String)
programText program = try . withBuilt program $ \builder -> takeText =<< checked (C.builderText builder)
