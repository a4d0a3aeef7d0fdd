"""What runs in the user's interpreter, one file for each library that it stands in for.

It needs only the standard library to start.

`launch.py` starts a script under `supervisor.py`, which ends every descendant when its standard input
closes. `startup/` is put on PYTHONPATH, so each Python process of the script loads our `sitecustomize`
first, and libraries are patched as they are imported. `-E`, `-I` and `-S` are dropped from the command,
since they would prevent that. The job travels in an environment variable, and events come back as lines in
a file. At the chosen call the arrays are saved and the job's processes are killed, so that no `finally`
block saves anything.

- Image readers and cameras give the probe. Files that the script saves after a probe is read are put back
  before the next probe.
- `platform.machine()`, `os.uname()` and the device tree answer as the spec's chip does, or else as an
  RK3588. Installed libraries that do not know RKNN hear the truth.
- `export_rknn`, moving or removing a .rknn file, and installing with pip, uv, conda or apt succeed, and
  change nothing. Windows and video writers do nothing.
- What only the board has is mocked once the script has failed without it: see `absent`, `absent_files`,
  `known_packages`, `qt` and `network`.
- RKNN answers a skipped call with zeros, in the model's output shapes where its file gives them.
  onnxruntime and PyTorch run it for real. For PyTorch, the outermost module that has weights is recorded.
- A warm-up on a real image is skipped if "warm up" is in the name of a calling function or of the image,
  or in the call's comment or `for` line.
"""
