const ADAPTERS = ['express', 'fastify', 'node'];
const BOTH = ['stateless', 'session'];

export const CONTENDERS = [
  ...ADAPTERS.map((adapter) => ({
    name: `ours/${adapter}`,
    file: 'ours',
    adapter,
    eras: BOTH,
    isOurs: true,
  })),
  ...ADAPTERS.map((adapter) => ({
    name: `rest/${adapter}`,
    file: 'rest',
    adapter,
    eras: BOTH,
    isLimit: true,
  })),
  { name: 'rekog', file: 'rekog', adapter: 'express', eras: BOTH },
];
