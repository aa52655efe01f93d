const BOTH = ['stateless', 'session'];
const onAdapters = (file, traits) =>
  ['express', 'fastify', 'node'].map((adapter) => ({
    name: `${file}/${adapter}`,
    file,
    adapter,
    eras: BOTH,
    ...traits,
  }));

export const CONTENDERS = [
  ...onAdapters('ours', { isOurs: true }),
  ...onAdapters('rest', { isLimit: true }),
  { name: 'bare', file: 'bare', eras: BOTH, isBare: true },
  { name: 'rekog', file: 'rekog', adapter: 'express', eras: BOTH, isPeer: true },
  { name: 'tmcp', file: 'tmcp', eras: BOTH, isPeer: true },
  { name: 'sdk2', file: 'sdk2', eras: BOTH, isPeer: true },
  { name: 'sdk1', file: 'sdk1', eras: ['session'], isPeer: true },
  { name: 'fastmcp', file: 'fastmcp', eras: ['session'], isPeer: true },
];
