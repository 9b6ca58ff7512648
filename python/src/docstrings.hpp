// What help() shows. The types are in samebit/_core.pyi.
#pragma once

namespace samebit::python::docs {

inline constexpr const char* kMatmul = R"(Return activation(alpha * a @ b + bias + beta * c) * gate.

The operands are float32, float16 or bfloat16, in any mix, and are used where
they lie. Vectors, stacks and broadcasting follow numpy.matmul; bias, c and gate
broadcast to the result's shape. Giving c without beta means beta = 1.
activation is "relu", "gelu", "gelu_tanh" or "silu".

The result is an array of a's library. Its dtype is that of a and b, or float32
if they differ, unless out or out_dtype says otherwise. out may be c or gate
itself, and must share no other input's memory.

With no runtime, the first Tensor or CUDA array among the arguments decides
where it runs, and otherwise it is the CPU.)";

inline constexpr const char* kLinear =
    R"(Return activation(alpha * x @ weights.T + bias + beta * c) * gate.

x is (..., k), weights is (n, k) and the result is (..., n), of x's dtype. The
keywords are matmul's. It runs on the weights' runtime unless another is given.
With quantized weights, x is first rounded to int8.

If gate is a Weights too, the result is a gated MLP's:
activation(x @ gate.T) * (x @ weights.T). It then takes no alpha, beta, bias or c.)";

inline constexpr const char* kAttention =
    R"(Return softmax(scale * q @ k.mT + mask) @ v, on the CPU.

q, k and v are (..., heads, tokens, depth), or matrices. k and v may have fewer
heads, each shared by neighbouring heads of q, and v may have another depth.
scale defaults to 1 / sqrt(depth). The queries are the last positions: causal
hides the keys after each, and window those that are that far away or further.

mask broadcasts to (..., heads, queries, keys). A boolean one is true where a key
is visible, and a float one is added. softcap makes each score
softcap * tanh(score / softcap). sinks and ALiBi's slopes have a value for each
head of q. key_rows, integers of shape (..., keys), lists each sequence's rows of
k and v in order of position, padded at the end with -1.

cache_format is "q8_0" or "q4_0" if k and v come from quantize, or a pair with a
format or None for each. out, out_dtype and runtime are as matmul's.)";

inline constexpr const char* kSoftmax = R"(Return the softmax of x over its last axis.

A row that is all -inf gives zeros. Like the other operations over the last axis,
it runs on the CPU, and takes out, out_dtype and runtime as matmul does. out may
be x itself.)";

inline constexpr const char* kRowSums =
    R"(Return the sums of x, or of x * factor, over the last axis.

factor broadcasts to x's shape. The result lacks the last axis.)";

inline constexpr const char* kRmsNorm =
    R"(Return x / sqrt(mean(x * x) + eps) * weight, over the last axis.

weight broadcasts to x's shape. out may be x itself.)";

inline constexpr const char* kLayerNorm =
    R"(Return (x - mean(x)) / sqrt(var(x) + eps) * weight + bias, over the last axis.

weight and bias broadcast to x's shape. out may be x itself.)";

inline constexpr const char* kRope = R"(Return x with each row rotated by its position.

positions holds integers: one for each token, along x's last axis but one, or an
array that has all of x's axes but the last, and broadcasts to them.

The first dims columns, or all, are rotated and multiplied by amplitude. pairing
is "halves", for columns i and i + dims / 2, or "neighbours", for 2i and 2i + 1.
Pair i turns by position * scale * base ** (-2i / dims) / factors[i].

yarn is a dict of original_context, and optionally beta_fast (32), beta_slow (1)
and truncate (True). scale then applies to the slow pairs alone, and the
amplitude is raised to suit. out may be x itself.)";

inline constexpr const char* kElementwise = R"(Return function(x) * gate.

function is "none", "relu", "gelu", "gelu_tanh", "silu", "exp", "log", "tanh",
"sigmoid", "sin", "cos" or "pow", which alone takes exponent. That is a number or,
like gate, an array that broadcasts to x's shape. out may be x or gate itself.)";

inline constexpr const char* kQuantize =
    R"(Return x's rows as "q8_0" or "q4_0" blocks, for attention's cache.

The result is uint8 of shape (..., bytes per row), and out may be a slice of a
cache. A block that cannot be quantized becomes all NaN.)";

inline constexpr const char* kPack = R"(Pack the matrix w, of shape (n, k), for linear.

format names a float type or a quantized format; None keeps w's dtype. A name
that is not known gets an error that lists the choices.

The result does not refer to w, which may be changed or freed. It lives on the
runtime's device, or with no runtime on w's.)";

inline constexpr const char* kFromGguf =
    R"(Pack weights that are already in a GGUF format, without loss.

blocks is uint8 of shape (n, bytes per row), and format is GGUF's name for it:
a gguf.ReaderTensor's data and tensor_type serve as they are. With borrow,
blocks is used where it lies and must not change: that gives the same bits and
takes no memory, but is slower.)";

inline constexpr const char* kWeights =
    R"(An immutable matrix for linear, made by pack or from_gguf.

Threads may share it, and it can be pickled.)";

inline constexpr const char* kDequantize =
    "Return the weights' values as a float32 NumPy array, or write them to out.";

inline constexpr const char* kRuntime = R"(A device with its threads and working memory.

device is "cpu", "cuda", "metal", one of several as in "cuda:1", or "auto" for a
GPU if there is one. It defaults to lane's device, or else the CPU. threads
defaults to $SAMEBIT_NUM_THREADS, $OMP_NUM_THREADS or the cores that the process
may use, and lane to $SAMEBIT_LANE or the fastest that can run. With
math="exact", none of these changes a result's bits. Threads may share it.

stream is the caller's own: a torch.cuda.Stream, an object with __cuda_stream__,
or the address of a cudaStream_t or MTL4CommandQueue that outlives the runtime.)";

inline constexpr const char* kLanes =
    R"(Return the names of the lanes that can run here with this math.

Each device's go from the plainest to the fastest. This starts the first GPU of
each kind, to test it.)";

inline constexpr const char* kDevices =
    "Return the hardware's own name for each device that a Runtime can open here.";

inline constexpr const char* kTensor = R"(An array in a device's memory.

Runtime's allocate, tensor and wrap make one. matmul and linear take it in place
of any array, and give one back if it is their first operand. Other libraries
can use it without a copy, as in torch.from_dlpack(tensor).)";

inline constexpr const char* kWrap = R"(Return a Tensor over array's memory, without a copy.

array must be writable and on this device. It is kept alive while work uses it.
Later work follows what its library has queued so far; after that, ordering the
two is the caller's job.)";

inline constexpr const char* kWrapMemory =
    R"(Return a row-major Tensor that starts offset bytes into a buffer of size bytes.

handle is the buffer's address, or on Metal that of its MTLBuffer. owner is kept
alive until no tensor and no work uses the buffer.)";

inline constexpr const char* kWaitFor =
    R"(Make later work wait for a point on another queue's timeline.

event is an Event, a recorded torch.cuda.Event, or a handle as Event has it, with
its value. On the CPU it is this call that waits.)";

inline constexpr const char* kHandle = R"(The address of the timeline, for other libraries.

It is a cudaEvent_t that each commit records again, an MTLSharedEvent, or on the
CPU an atomic 64-bit counter.)";

}  // namespace samebit::python::docs
