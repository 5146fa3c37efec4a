"""The fixed T-SQL that a connection sends."""

from bcdesk.destinations.connection import LOCK_WAIT_SECONDS

# Row counts are the run's figures, so a server-wide NOCOUNT must not hide them. In a deadlock with someone's report,
# the run gives way and tries again.
SETTINGS = f"SET XACT_ABORT ON; SET NOCOUNT OFF; SET LOCK_TIMEOUT {LOCK_WAIT_SECONDS * 1000}; SET DEADLOCK_PRIORITY LOW"

ABOUT = """SELECT DB_NAME(), SUSER_SNAME(), CAST(SERVERPROPERTY('ProductVersion') AS nvarchar(128)),
CAST(SERVERPROPERTY('Edition') AS nvarchar(128)), CAST(SERVERPROPERTY('EngineEdition') AS int),
CAST(SERVERPROPERTY('Babelfish') AS int)"""

TABLES = "SELECT TABLE_NAME, TABLE_SCHEMA FROM INFORMATION_SCHEMA.TABLES WHERE LOWER(TABLE_SCHEMA) = LOWER(?)"
COLUMNS = """SELECT COLUMN_NAME, DATA_TYPE, CHARACTER_MAXIMUM_LENGTH, NUMERIC_PRECISION, NUMERIC_SCALE,
DATETIME_PRECISION, COLLATION_NAME, IS_NULLABLE, COLUMN_DEFAULT
FROM INFORMATION_SCHEMA.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? ORDER BY ORDINAL_POSITION"""
COLUMN_IDS = "SELECT column_id, is_identity, is_computed FROM sys.columns WHERE object_id = OBJECT_ID(?) ORDER BY 1"
KEY = """SELECT c.column_id, i.name FROM sys.indexes i
JOIN sys.index_columns c ON c.object_id = i.object_id AND c.index_id = i.index_id
WHERE i.object_id = OBJECT_ID(?) AND i.is_primary_key = 1 AND c.key_ordinal > 0 ORDER BY c.key_ordinal"""
CODE_PAGE = "SELECT CAST(COLLATIONPROPERTY(?, 'CodePage') AS int)"
SCHEMA = "SELECT SCHEMA_ID(?)"
RIGHTS = """SELECT HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'CREATE TABLE'),
HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'CREATE VIEW'),
CASE WHEN SCHEMA_ID(?) IS NULL THEN HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'CREATE SCHEMA')
ELSE HAS_PERMS_BY_NAME(QUOTENAME(?), 'SCHEMA', 'ALTER') END, IS_MEMBER('db_owner')"""

LOCK = """DECLARE @result int;
EXEC @result = sp_getapplock @Resource = ?, @LockMode = 'Exclusive', @LockOwner = 'Session', @LockTimeout = 0;
SELECT @result"""
UNLOCK = "EXEC sp_releaseapplock @Resource = ?, @LockOwner = 'Session'"
# Babelfish leaves an entry on PostgreSQL's error stack for each lock that it refuses, with or without a timeout, and
# the whole server restarts when one connection has five. Handling any error empties that stack.
CLEAR_ERRORS = """SET XACT_ABORT OFF;
BEGIN TRY RAISERROR(N'The lock was refused.', 16, 1) END TRY BEGIN CATCH END CATCH;
SET XACT_ABORT ON"""

OPTIONS = "SELECT is_read_committed_snapshot_on, recovery_model_desc FROM sys.databases WHERE name = DB_NAME()"
FILES = "SELECT type, size, max_size, growth, FILEPROPERTY(name, 'SpaceUsed') FROM sys.database_files"
