mode: offline # nothing leaves the machine; `wandb sync` can upload the runs later
project: textmorph
entity: null
group: null # null groups by experiment and scale, or by sweep
tags: []
upload_weights: false # true puts checkpoints and datasets themselves in their artifacts
