// Reads the blocks that packing.py wrote into the page.

const TYPES = { u1: Uint8Array, u2: Uint16Array, i4: Int32Array, f4: Float32Array, f8: Float64Array };

/** The bytes behind the deflated Base64 text of an element. */
export async function inflate(id) {
  const { body } = await fetch(`data:;base64,${document.getElementById(id).textContent}`);
  return new Uint8Array(await new Response(body.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer());
}

/** The columns of a block by name, as typed arrays that hold one row after the other. */
export async function unpack({ number, layout }) {
  const planes = await inflate(`block-${number}`);
  const columns = {};
  let from = 0;
  for (const [name, type, rows, width] of layout) {
    columns[name] = new TYPES[type](rows * width);
    const bytes = new Uint8Array(columns[name].buffer);
    const stride = width * columns[name].BYTES_PER_ELEMENT;
    for (let plane = 0; plane < stride; plane++) {
      for (let row = 0; row < rows; row++) bytes[row * stride + plane] = planes[from++];
    }
  }
  return columns;
}

/** Where each of some consecutive pieces starts, followed by their total length. */
export function offsets(lengths) {
  const starts = new Uint32Array(lengths.length + 1);
  for (let k = 0; k < lengths.length; k++) starts[k + 1] = starts[k] + lengths[k];
  return starts;
}

/** A function from a number in the string table to its text, which is decoded when it is first needed. */
export function stringTable({ lengths, bytes }) {
  const starts = offsets(lengths);
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const texts = new Array(lengths.length);
  return (number) => (texts[number] ??= decoder.decode(bytes.subarray(starts[number], starts[number + 1])));
}
