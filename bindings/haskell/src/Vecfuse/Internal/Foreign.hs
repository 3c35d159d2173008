-- | The functions of @vecfuse.h@. Those that may compile or go over the data are @safe@, so that other threads run on.
module Vecfuse.Internal.Foreign where

import Foreign
import Foreign.C

data CBuilder
data CCompiled
data CData
data CModel
data CWorkspace

type Node = CSize

-- | The last argument and the result of a function that can fail.
type Status = Ptr CString -> IO CInt

listParameters, listOutputs, listConstrained :: CInt
listParameters = 0
listOutputs = 1
listConstrained = 2

foreign import ccall unsafe "vecfuse_message_free" messageFree :: CString -> IO ()

foreign import ccall "vecfuse_compile" compile :: CString -> CString -> Ptr CString -> Ptr (Ptr CCompiled) -> Status
foreign import ccall "vecfuse_compiled_free" compiledFree :: Ptr CCompiled -> IO ()

foreign import ccall "vecfuse_builder_create" builderCreate :: CString -> Ptr (Ptr CBuilder) -> Status
foreign import ccall "vecfuse_builder_free" builderFree :: Ptr CBuilder -> IO ()
foreign import ccall "vecfuse_builder_label" builderLabel :: Ptr CBuilder -> CString -> CInt -> CInt -> Status
foreign import ccall "vecfuse_builder_data" builderData :: Ptr CBuilder -> CString -> CString -> Ptr Node -> Status
foreign import ccall "vecfuse_builder_index"
  builderIndex :: Ptr CBuilder -> CString -> CString -> CString -> CInt -> Ptr Node -> Status
foreign import ccall "vecfuse_builder_param"
  builderParam :: Ptr CBuilder -> CString -> CString -> CString -> Node -> Node -> Ptr Node -> Status
foreign import ccall "vecfuse_builder_constant" builderConstant :: Ptr CBuilder -> Double -> Ptr Node -> Status
foreign import ccall "vecfuse_builder_size" builderSize :: Ptr CBuilder -> CString -> Ptr Node -> Status
foreign import ccall "vecfuse_builder_call"
  builderCall :: Ptr CBuilder -> CString -> CSize -> Ptr Node -> Ptr Node -> Status
foreign import ccall "vecfuse_builder_call_along"
  builderCallAlong :: Ptr CBuilder -> CString -> CSize -> Ptr Node -> CSize -> Ptr CInt -> CInt -> Ptr Node -> Status
foreign import ccall "vecfuse_builder_subscript"
  builderSubscript :: Ptr CBuilder -> Node -> CString -> CSize -> Ptr Node -> Ptr Node -> Status
foreign import ccall "vecfuse_builder_output" builderOutput :: Ptr CBuilder -> CString -> Node -> Status
foreign import ccall "vecfuse_builder_text" builderText :: Ptr CBuilder -> Ptr CString -> Status
foreign import ccall "vecfuse_builder_compile"
  builderCompile :: Ptr CBuilder -> Ptr CString -> Ptr (Ptr CCompiled) -> Status

foreign import ccall "vecfuse_data_create" dataCreate :: Ptr (Ptr CData) -> Status
foreign import ccall "vecfuse_data_free" dataFree :: Ptr CData -> IO ()
foreign import ccall "vecfuse_data_set" dataSet :: Ptr CData -> CString -> CSize -> Ptr CSize -> Ptr Double -> Status
foreign import ccall "vecfuse_data_set_labels" dataSetLabels :: Ptr CData -> CString -> CSize -> Ptr CString -> Status
foreign import ccall "vecfuse_data_set_keys" dataSetKeys :: Ptr CData -> CString -> CSize -> Ptr CString -> Status
foreign import ccall "vecfuse_data_set_json" dataSetJson :: Ptr CData -> CString -> Status
foreign import ccall "vecfuse_data_read" dataRead :: Ptr CData -> CString -> Status

foreign import ccall "vecfuse_bind" bind :: Ptr CCompiled -> Ptr CData -> Ptr (Ptr CModel) -> Status
foreign import ccall "vecfuse_model_free" modelFree :: Ptr CModel -> IO ()
foreign import ccall unsafe "vecfuse_model_count" modelCount :: Ptr CModel -> CInt -> Ptr CSize -> Status
foreign import ccall unsafe "vecfuse_model_describe"
  modelDescribe :: Ptr CModel -> CInt -> CSize -> Ptr CString -> Ptr CSize -> Ptr CSize -> Ptr CSize -> Status
foreign import ccall unsafe "vecfuse_model_shape"
  modelShape :: Ptr CModel -> CInt -> CSize -> Ptr CSize -> Ptr CString -> Ptr CInt -> Status
foreign import ccall unsafe "vecfuse_model_levels"
  modelLevels :: Ptr CModel -> CString -> Ptr CSize -> Ptr CString -> Status

foreign import ccall "vecfuse_workspace_create" workspaceCreate :: Ptr CModel -> Ptr (Ptr CWorkspace) -> Status
foreign import ccall "vecfuse_workspace_free" workspaceFree :: Ptr CWorkspace -> IO ()
foreign import ccall "vecfuse_value"
  value :: Ptr CWorkspace -> CSize -> CSize -> Ptr Double -> CSize -> Ptr Double -> Status
foreign import ccall "vecfuse_gradient"
  gradient :: Ptr CWorkspace -> CSize -> Ptr Double -> Ptr Double -> Ptr Double -> Status
foreign import ccall "vecfuse_jvp"
  jvp :: Ptr CWorkspace -> CSize -> CSize -> Ptr Double -> Ptr Double -> CSize -> Ptr Double -> Ptr Double -> Status
foreign import ccall "vecfuse_vjp"
  vjp :: Ptr CWorkspace -> CSize -> CSize -> Ptr Double -> CSize -> Ptr Double -> Ptr Double -> Status
foreign import ccall "vecfuse_hvp" hvp :: Ptr CWorkspace -> CSize -> Ptr Double -> Ptr Double -> Ptr Double -> Status
foreign import ccall "vecfuse_hessian" hessian :: Ptr CWorkspace -> CSize -> Ptr Double -> Ptr Double -> Status
foreign import ccall "vecfuse_constrain"
  constrain :: Ptr CWorkspace -> CSize -> Ptr Double -> CSize -> Ptr Double -> Status
foreign import ccall "vecfuse_unconstrain"
  unconstrain :: Ptr CWorkspace -> CSize -> Ptr Double -> CSize -> Ptr Double -> Status

foreign import ccall "vecfuse_log_density"
  logDensity :: CSize -> Ptr Double -> Ptr Double -> Ptr Double -> Ptr CModel -> IO CInt
foreign import ccall unsafe "vecfuse_log_density"
  quickLogDensity :: CSize -> Ptr Double -> Ptr Double -> Ptr Double -> Ptr CModel -> IO CInt
