/** The JSON type that an option or a positional is published with. */
export type CliValueType = 'string' | 'integer' | 'number' | 'boolean';

/** Which commands become tools. A tool's name is its command's path, as in `db_migrate`. */
export interface McpCliOptions {
  /** Required over HTTP. Default: every command. Naming a command includes its sub-commands, but a hidden one must be named itself. */
  include?: readonly string[];
  /** Wins over `include`. Naming a command excludes its sub-commands. */
  exclude?: readonly string[];
  /** Types that cannot be told from the declarations, as in `{ 'db_migrate.steps': 'integer' }`. */
  types?: Readonly<Record<string, CliValueType>>;
  /** The server to add the tools to, in an app that has several. */
  serverId?: string;
}
