export {
  type McpSkillAccess,
  McpSkillsModule,
  type McpSkillsOptions,
} from '../extensions/skills/mcp-skills.module.js';
