-- | The lifetimes of the library's handles.
module Vecfuse.Internal.Handle (managed, temporary, makeRoomFor) where

import Control.Exception (bracket, mask_)
import Control.Monad (when)
import Data.IORef
import Foreign (ForeignPtr, Ptr)
import qualified Foreign.Concurrent
import System.IO.Unsafe (unsafePerformIO)
import System.Mem (performMajorGC)
import Vecfuse.Internal.Error
import qualified Vecfuse.Internal.Foreign as C

-- | The finalizer is Haskell's: one in C would also run at exit, while another thread may still be in a call.
managed :: (Ptr (Ptr a) -> C.Status) -> (Ptr a -> IO ()) -> IO (ForeignPtr a)
managed create free = mask_ $ do
  handle <- checked create
  Foreign.Concurrent.newForeignPtr handle (free handle)

temporary :: (Ptr (Ptr a) -> C.Status) -> (Ptr a -> IO ()) -> (Ptr a -> IO b) -> IO b
temporary create = bracket (checked create)

-- | The collector does not see the library's memory, so a loop of binds could fill the machine before it ran.
makeRoomFor :: Int -> IO ()
makeRoomFor bytes = do
  isDue <- atomicModifyIORef' unseenBytes $ \unseen ->
    if unseen > 128 * 1024 * 1024 then (bytes, True) else (unseen + bytes, False)
  when isDue performMajorGC

unseenBytes :: IORef Int
unseenBytes = unsafePerformIO (newIORef 0)
{-# NOINLINE unseenBytes #-}
