# The model-written sentences in the package. Set path to use a file of your own.
path: null
url: null
