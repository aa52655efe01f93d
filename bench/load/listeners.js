import { BenchClient, check } from './client.js';

/** Opens streams that subscribe to `uri`, on the server of `model`. They close with it. */
export async function listenOnMany(model, count, uri, { isLimit } = {}) {
  let missing = 0;
  let onAll;
  for (let index = 0; index < count; index++) {
    const client = new BenchClient(model.port, model.era);
    model.companions.push(client);
    if (client.era === 'session' && !isLimit) {
      await client.initialize();
      check(await client.prepare('resources/subscribe', { uri })(), '"result"');
    }
    await new Promise((onOpen) => {
      const onData = (text) => {
        if (client.era === 'session' || text.includes('acknowledged')) onOpen();
        if (text.includes('resources/updated') && --missing === 0) onAll();
      };
      const ended =
        client.era === 'session'
          ? client.connection().request('GET', client.headers, '', onData)
          : client.prepare('subscriptions/listen', { notifications: { resourceSubscriptions: [uri] } })(
              onData,
            );
      ended.catch(() => {});
    });
  }
  return {
    allNotified() {
      missing = count;
      return new Promise((resolve) => (onAll = resolve));
    },
  };
}
