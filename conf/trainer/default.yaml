# One device: an accelerator if there is one, else the CPU.
accelerator: auto # auto, cpu, gpu or mps
devices: 1 # processes on each node; -1 is one for each GPU
num_nodes: 1
precision: auto # bf16-mixed where the hardware has it; or 32-true, 16-mixed
accumulate: 1 # global batch = model.batch_size x devices x num_nodes x accumulate
validations: 2 # evenly spaced, the last at the final step
checkpoint_seconds: 300
