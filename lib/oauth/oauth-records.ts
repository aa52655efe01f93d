import { Provider, type Adapter, type AdapterPayload, errors } from 'oidc-provider';
import type { StateSeal } from '../interactions/state-seal.js';
import { McpUnavailableException } from '../protocol/exceptions.js';
import type { McpRecordLimits, McpServerStore } from '../store/store.contract.js';
import { digest } from '../utils/digest.js';

const FORMAT = 1;
const DAY = 86_400_000;
/** A grant and its client stay this long after their last use. */
export const IDLE_LIFETIME: number = 30 * DAY;
const CLIENT_LIFETIME = 365 * DAY;
/** Parallel calls at a token's expiry, or a lost reply, use a refresh token twice. Later than this, a thief does. */
const REUSE_SECONDS = 60;
const LARGEST_RECORD = 8192;
const CAPS = { pending: 5000, clients: 100_000, grantsOfUser: 100, tokensOfGrant: 40 };

/** On a request to the provider: whose share of the caps it uses. */
export const ACCOUNT: unique symbol = Symbol('account');

/** What the authorization server keeps. A record is found by a digest of its id, which is often a token, and is encrypted. */
export class OAuthRecords {
  constructor(
    private readonly store: McpServerStore,
    private readonly seal: StateSeal,
    private readonly onRevoked: (subject: string) => Promise<void>,
  ) {}

  /** What `oidc-provider` keeps each of its models in. */
  adapterFor(model: string): Adapter {
    const unused = async (): Promise<undefined> => undefined;
    // Without a session of its own, every authorization asks the app who is signed in.
    const nothing = {
      upsert: unused,
      find: unused,
      findByUid: unused,
      findByUserCode: unused,
      consume: unused,
      destroy: unused,
      revokeByGrantId: unused,
    };
    if (model === 'Session') return nothing;
    return {
      ...nothing,
      upsert: (id, payload, seconds) => this.upsert(model, id, payload, seconds! * 1000),
      find: (id) =>
        model === 'Client'
          ? this.findClient(id)
          : model === 'RefreshToken'
            ? this.findRefreshToken(id)
            : this.find(model, id),
      consume: (id) => this.consume(model, id),
      destroy: (id) =>
        model === 'Grant' ? this.revokeGrant(id) : this.store.deleteRecord(collectionOf(model), digest(id)),
      revokeByGrantId: (grantId) => this.deleteTokens(grantId, model),
    };
  }

  async find(model: string, id: string): Promise<AdapterPayload | undefined> {
    const sealed = await this.store.getRecord(collectionOf(model), digest(id));
    const record = (sealed && this.seal.open(sealed, `oauth ${model} ${id}`)) as
      { v: number; payload: AdapterPayload } | undefined;
    if (record && record.v !== FORMAT)
      throw new McpUnavailableException('A newer release stored this record');
    return record?.payload;
  }

  async grantsOf(subject: string): Promise<AdapterPayload[]> {
    const grants = await Promise.all(
      (await this.store.listRecords(grantListOf(subject))).map((id) => this.find('Grant', id)),
    );
    return grants.filter((grant) => grant !== undefined);
  }

  /** A token is good only while its grant is stored, so this first step ends them all at once. */
  async revokeGrant(grantId: string): Promise<void> {
    const subject = (await this.find('Grant', grantId))?.accountId;
    if (subject === undefined) return;
    await this.store.putRecord(collectionOf('Revocation'), grantId, '', { ttl: 60_000 });
    await this.store.deleteRecord(collectionOf('Grant'), digest(grantId));
    await Promise.all([
      this.store.deleteRecord(grantListOf(subject), grantId),
      this.deleteTokens(grantId),
      this.onRevoked(subject),
    ]);
  }

  async findClient(id: string): Promise<AdapterPayload | undefined> {
    return (await this.find('Client', id)) ?? this.find('Registration', id);
  }

  private async findRefreshToken(id: string): Promise<AdapterPayload | undefined> {
    const token = await this.find('RefreshToken', id);
    return token?.consumed > Date.now() / 1000 - REUSE_SECONDS ? { ...token, consumed: undefined } : token;
  }

  private async upsert(model: string, id: string, payload: AdapterPayload, ttl: number): Promise<void> {
    if (model === 'Grant') return this.keepGrant(id, payload);
    const { grantId } = payload;
    if (!grantId || model === 'Interaction') {
      // Anyone can make these, so they are capped, and a registration goes unless a user allows its client.
      if (JSON.stringify(payload).length > LARGEST_RECORD)
        throw new errors.InvalidRequest(
          `the request is larger than the limit of ${LARGEST_RECORD} characters`,
        );
      const isClient = model === 'Client';
      return this.put(isClient ? 'Registration' : model, id, payload, {
        ttl: isClient ? DAY : ttl,
        cap: CAPS.pending,
        account: (Provider.ctx?.req as { [ACCOUNT]?: string } | undefined)?.[ACCOUNT] ?? `${digest(id)} `,
      });
    }
    await this.put(model, id, payload, { ttl });
    const evicted = await this.store.putRecord(tokenListOf(grantId), `${model}.${digest(id)}`, '', {
      ttl: IDLE_LIFETIME,
      cap: CAPS.tokensOfGrant,
    });
    if (evicted) await this.deleteToken(evicted);
  }

  /** Also after each refresh, which moves a grant and its client to the newest secret. */
  private async keepGrant(grantId: string, grant: AdapterPayload): Promise<void> {
    const { accountId = '', clientId = '' } = grant;
    await this.put('Grant', grantId, grant, { ttl: IDLE_LIFETIME });
    const evicted = await this.store.putRecord(grantListOf(accountId), grantId, '', {
      ttl: IDLE_LIFETIME,
      cap: CAPS.grantsOfUser,
    });
    if (evicted) await this.revokeGrant(evicted);
    const client = await this.findClient(clientId);
    if (!client) return;
    await this.put('Client', clientId, client, {
      ttl: CLIENT_LIFETIME,
      cap: CAPS.clients,
      account: `${digest(accountId)} `,
    });
    await this.store.deleteRecord(collectionOf('Registration'), digest(clientId));
  }

  /** For a grant in use. A revocation leaves a mark, so that one in between is not undone. */
  async renewGrant(grantId: string): Promise<void> {
    const grant = await this.find('Grant', grantId);
    if (!grant) return;
    await this.keepGrant(grantId, grant);
    if ((await this.store.getRecord(collectionOf('Revocation'), grantId)) !== undefined)
      await this.revokeGrant(grantId);
  }

  /** Of two requests that find a code unused, one goes on. */
  private async consume(model: string, id: string): Promise<void> {
    const payload = await this.find(model, id);
    if (
      !payload ||
      (model !== 'RefreshToken' && !(await this.store.claim(`oauth-used:${digest(id)}`, '', 60_000)))
    )
      throw new errors.InvalidGrant('it has been used already');
    await this.put(
      model,
      id,
      { ...payload, consumed: payload.consumed ?? Math.floor(Date.now() / 1000) },
      { ttl: payload.exp! * 1000 - Date.now() },
    );
  }

  private async put(
    model: string,
    id: string,
    payload: AdapterPayload,
    limits: McpRecordLimits,
  ): Promise<void> {
    await this.store.putRecord(
      collectionOf(model),
      digest(id),
      this.seal.seal({ v: FORMAT, payload }, `oauth ${model} ${id}`),
      limits,
    );
  }

  private async deleteTokens(grantId: string, model = ''): Promise<void> {
    for (const entry of await this.store.listRecords(tokenListOf(grantId)))
      if (entry.startsWith(model))
        await Promise.all([this.deleteToken(entry), this.store.deleteRecord(tokenListOf(grantId), entry)]);
  }

  private deleteToken(entry: string): Promise<void> {
    const [model, key] = entry.split('.');
    return this.store.deleteRecord(collectionOf(model!), key!);
  }
}

const collectionOf = (model: string): string => `oauth-${model}`;
const grantListOf = (subject: string): string => `oauth-grants-${digest(subject)}`;
const tokenListOf = (grantId: string): string => `oauth-tokens-${digest(grantId)}`;
