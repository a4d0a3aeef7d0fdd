version: 1
size: {height: 32, width: 32}
color: rgb
resize: {fit: stretch, interpolation: opencv-linear}
roi: {order: xyxy, units: pixels, sampling: slice, rounding: round}
normalize: {units: 0-1, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
