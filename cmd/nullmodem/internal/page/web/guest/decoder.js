// Decodes the pictures of the Go package delta, whose comment gives their format.

const blockSize = 16;
/** picture.js takes a picture's pixels after its width, height and aspect. */
const header = 12;

export class Decoder {
  earlier = new ArrayBuffer(header);
  spare = new ArrayBuffer(header);

  /**
   * Returns the next picture as picture.js takes it. Calls must not overlap.
   * @param {number} width
   * @param {number} height
   * @param {number} aspect
   * @param {Uint8Array<ArrayBuffer>} encoded
   */
  async decode(width, height, aspect, encoded) {
    const plain = await inflate(encoded);
    const size = header + 4 * width * height;
    const picture = this.spare.byteLength === size ? this.spare : new ArrayBuffer(size);
    const fields = new DataView(picture);
    fields.setUint16(4, width, true);
    fields.setUint16(6, height, true);
    fields.setFloat32(8, aspect, true);
    build(new Uint32Array(picture, header), new Uint32Array(this.earlier, header), width, height, plain);
    [this.earlier, this.spare] = [picture, this.earlier];
    return picture;
  }
}

/** @param {Uint8Array<ArrayBuffer>} encoded */
async function inflate(encoded) {
  const { readable, writable } = new DecompressionStream("deflate");
  const writer = writable.getWriter();
  writer.write(encoded);
  writer.close();
  const chunks = [];
  for (let reader = readable.getReader(), chunk = await reader.read(); !chunk.done; chunk = await reader.read()) chunks.push(chunk.value);
  const plain = new Uint8Array(chunks.reduce((sum, chunk) => sum + chunk.length, 0));
  let at = 0;
  for (const chunk of chunks) {
    plain.set(chunk, at);
    at += chunk.length;
  }
  return plain;
}

/**
 * @param {Uint32Array} pixels
 * @param {Uint32Array} earlier
 * @param {number} width
 * @param {number} height
 * @param {Uint8Array} plain
 */
function build(pixels, earlier, width, height, plain) {
  const fields = new DataView(plain.buffer);
  let at = 3 * Math.ceil(width / blockSize) * Math.ceil(height / blockSize);
  const colours = new Uint32Array(1 + plain[at++]);
  for (let i = 1; i < colours.length; i++, at += 4) colours[i] = fields.getUint32(at, true);
  const numbered = colours.length > 1;
  for (let top = 0, block = 0; top < height; top += blockSize) {
    for (let left = 0; left < width; left += blockSize, block += 3) {
      const motion = fields.getInt8(block) + fields.getInt8(block + 1) * width;
      const patched = plain[block + 2] !== 0;
      const across = Math.min(blockSize, width - left);
      for (let y = top; y < Math.min(top + blockSize, height); y++) {
        for (let i = y * width + left, end = i + across; i < end; i++) {
          let patch = 0;
          if (patched) {
            patch = numbered ? colours[plain[at]] : fields.getUint32(at, true);
            at += numbered ? 1 : 4;
          }
          pixels[i] = patch || earlier[i + motion];
        }
      }
    }
  }
}
