// node predict.js MODEL.onnx CLIP.f32... prints each clip's answer, from onnxruntime-web's WebAssembly build.

import { readFileSync } from "node:fs";
import * as ort from "onnxruntime-web";

const [model, ...clips] = process.argv.slice(2);
ort.env.wasm.numThreads = 1;
const session = await ort.InferenceSession.create(readFileSync(model), { executionProviders: ["wasm"] });
for (const clip of clips) {
  const samples = new Float32Array(new Uint8Array(readFileSync(clip)).buffer);
  const { label, scores } = await session.run({
    waveform: new ort.Tensor("float32", samples, [samples.length]),
  });
  console.log(JSON.stringify({ label: Number(label.data[0]), scores: [...scores.data] }));
}
