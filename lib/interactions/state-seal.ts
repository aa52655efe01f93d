import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { LIMITS } from '../protocol/limits.js';
import { internalError, invalidParams } from '../protocol/protocol-errors.js';

/** Format 1: `v1.` and the base64url of nonce, ciphertext and tag. The plaintext is JSON. */
const PREFIX = 'v1.';
const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const KEY_BYTES = 32;
const NONCES_AT_ONCE = 256;
const REMEMBERED = { maxSize: 1_000_000, maxEntrySize: 8192 };

/** Encrypts what travels through the client. `binding` is authenticated with it, but does not travel. */
export class StateSeal {
  readonly #keys: Buffer[];
  /** Most texts come back to the process that made them, and a cipher costs as much as a small call. */
  readonly #known = new LRUCache<string, { binding: string; json: string }>({
    ...REMEMBERED,
    sizeCalculation: ({ binding, json }) => binding.length + 3 * json.length,
  });
  #random: Buffer = Buffer.alloc(0);

  constructor(secrets: readonly string[] | undefined) {
    const derive = (secret: string): Buffer =>
      Buffer.from(hkdfSync('sha256', secret, '', 'nest-mcp-server request state v1', KEY_BYTES));
    this.#keys = secrets?.map(derive) ?? [randomBytes(KEY_BYTES)];
  }

  seal(content: object, binding: string): string {
    if (this.#random.length === 0) this.#random = randomBytes(NONCES_AT_ONCE * NONCE_BYTES);
    const nonce = this.#random.subarray(0, NONCE_BYTES);
    this.#random = this.#random.subarray(NONCE_BYTES);
    const json = JSON.stringify(content);
    const cipher = createCipheriv(CIPHER, this.#keys[0]!, nonce).setAAD(Buffer.from(binding));
    const bytes = Buffer.concat([nonce, cipher.update(json), cipher.final(), cipher.getAuthTag()]);
    const sealed = PREFIX + bytes.toString('base64url');
    this.#known.set(sealed, { binding, json });
    return sealed;
  }

  sealState(content: object, binding: string): string {
    const state = this.seal(content, binding);
    if (state.length <= LIMITS.requestStateBytes) return state;
    throw internalError(
      `The answers and once() results of this call are past the requestState limit of ${LIMITS.requestStateBytes} bytes`,
    );
  }

  openState(state: unknown, bindings: readonly string[]): unknown {
    if (typeof state !== 'string') throw invalidParams('requestState must be a string');
    if (state.length > LIMITS.requestStateBytes)
      throw invalidParams(`requestState is past the limit of ${LIMITS.requestStateBytes} bytes`);
    for (const binding of bindings) {
      const content = this.open(state, binding);
      if (content !== undefined) return content;
    }
    throw invalidParams(
      'requestState is not valid: it was changed, belongs to another call or caller, or was sealed with another requestStateSecret',
    );
  }

  /** `undefined` unless one of the secrets has sealed it with this binding. */
  open(state: string, binding: string): unknown {
    const known = this.#known.get(state);
    if (known?.binding === binding) return JSON.parse(known.json);
    const bytes = Buffer.from(state.slice(PREFIX.length), 'base64url');
    // The decoder skips stray characters, so that many texts give the same bytes.
    const isCanonical =
      state === PREFIX + bytes.toString('base64url') && bytes.length > NONCE_BYTES + TAG_BYTES;
    for (const key of isCanonical ? this.#keys : []) {
      const decipher = createDecipheriv(CIPHER, key, bytes.subarray(0, NONCE_BYTES), {
        authTagLength: TAG_BYTES,
      });
      decipher.setAAD(Buffer.from(binding)).setAuthTag(bytes.subarray(-TAG_BYTES));
      const plaintext = decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES));
      try {
        decipher.final();
      } catch {
        continue;
      }
      const json = plaintext.toString();
      this.#known.set(state, { binding, json });
      return JSON.parse(json);
    }
    return undefined;
  }
}
