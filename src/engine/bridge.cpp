// The three things that DuckDB's C API cannot do: register a file system, show the syntax tree of a PIVOT or
// an EXPLAIN, and keep decimals from being rounded. Every other decision is made in Rust (files.rs, statement.rs).

#include "duckdb/function/cast/cast_function_set.hpp"
#include "duckdb/main/capi_v2/capi_v2_internal.hpp"
#include "duckdb/parser/statement/explain_statement.hpp"
#include "duckdb/parser/statement/multi_statement.hpp"
#include "duckdb/parser/statement/select_statement.hpp"
#include "json_serializer.hpp"

using namespace duckdb;

extern "C" {
struct TarnFileCalls {
	void *(*open)(const void *files, const char *path, uint64_t *size);
	bool (*read)(const void *file, void *buffer, uint64_t length, uint64_t offset);
	void (*close)(void *file);
};
}

namespace {

struct TarnFile : FileHandle {
	TarnFile(FileSystem &system, const string &path, FileOpenFlags flags, TarnFileCalls calls, void *file, idx_t size)
	    : FileHandle(system, path, flags), calls(calls), file(file), size(size) {}
	~TarnFile() override { calls.close(file); }
	void Close() override {}

	TarnFileCalls calls;
	void *file;
	idx_t size, position = 0;
};

// Whatever is not overridden here, writing included, throws "not implemented".
struct TarnFileSystem : FileSystem {
	TarnFileSystem(const void *files, TarnFileCalls calls) : files(files), calls(calls) {}

	unique_ptr<FileHandle> OpenFile(const string &path, FileOpenFlags flags, optional_ptr<FileOpener>) override {
		uint64_t size = 0;
		if (void *file = flags.OpenForWriting() ? nullptr : calls.open(files, path.c_str(), &size)) {
			return make_uniq<TarnFile>(*this, path, flags, calls, file, size);
		}
		if (flags.ReturnNullIfNotExists()) return nullptr;
		throw IOException("Cannot open %s", path);
	}
	void Read(FileHandle &handle, void *buffer, int64_t length, idx_t offset) override {
		if (!calls.read(Of(handle).file, buffer, length, offset)) throw IOException("Cannot read %s", handle.path);
	}
	int64_t Read(FileHandle &handle, void *buffer, int64_t length) override {
		auto &file = Of(handle);
		length = MinValue<idx_t>(length, file.size - MinValue(file.position, file.size));
		Read(handle, buffer, length, file.position);
		file.position += length;
		return length;
	}
	bool FileExists(const string &path, optional_ptr<FileOpener> opener) override {
		return !!OpenFile(path, FileFlags::FILE_FLAGS_READ | FileFlags::FILE_FLAGS_NULL_IF_NOT_EXISTS, opener);
	}
	FileMetadata Stats(FileHandle &handle) override {
		FileMetadata metadata;
		metadata.file_size = GetFileSize(handle);
		metadata.last_modification_time = GetLastModifiedTime(handle);
		metadata.file_type = FileType::FILE_TYPE_REGULAR;
		return metadata;
	}
	vector<OpenFileInfo> Glob(const string &path, FileOpener *) override { return {OpenFileInfo(path)}; }
	int64_t GetFileSize(FileHandle &handle) override { return Of(handle).size; }
	timestamp_t GetLastModifiedTime(FileHandle &) override { return timestamp_t(0); } // Files never change.
	void Seek(FileHandle &handle, idx_t position) override { Of(handle).position = position; }
	idx_t SeekPosition(FileHandle &handle) override { return Of(handle).position; }
	bool CanSeek() override { return true; }
	bool OnDiskFile(FileHandle &) override { return true; }
	bool CanHandleFile(const string &path) override { return StringUtil::StartsWith(path, "tarn://"); }
	string CanonicalizePath(const string &path, optional_ptr<FileOpener>) override { return path; }
	string GetName() const override { return "TarnFileSystem"; }
	static TarnFile &Of(FileHandle &handle) { return static_cast<TarnFile &>(handle); }

	const void *files;
	TarnFileCalls calls;
};

// The statement that an EXPLAIN explains, or that a PIVOT runs after it has collected its values.
SQLStatement &Innermost(SQLStatement &statement) {
	if (statement.type == StatementType::EXPLAIN_STATEMENT) return Innermost(*statement.Cast<ExplainStatement>().stmt);
	if (statement.type != StatementType::MULTI_STATEMENT) return statement;
	return Innermost(*statement.Cast<MultiStatement>().statements.back());
}

// Where a UNION, a CASE or a coalesce meets two decimals that need over 38 digits together, DuckDB drops
// decimals without a word, and every sum has 38. This keeps them, so that a value without room is an error.
bool NeedMoreDigits(const LogicalType &a, const LogicalType &b) {
	if (a.id() != LogicalTypeId::DECIMAL || b.id() != LogicalTypeId::DECIMAL || !a.HasParameters() || !b.HasParameters()) {
		return false;
	}
	auto whole = [](const LogicalType &type) { return DecimalType::GetWidth(type) - DecimalType::GetScale(type); };
	return MaxValue(whole(a), whole(b)) + MaxValue(DecimalType::GetScale(a), DecimalType::GetScale(b)) > 38;
}

bool KeepDecimals(LogicalTypeResolver &, const LogicalType &a, const LogicalType &b, LogicalType &result) {
	result = LogicalType::DECIMAL(38, MaxValue(DecimalType::GetScale(a), DecimalType::GetScale(b)));
	return true;
}

} // namespace

extern "C" bool tarn_register_files(duckdb_v2_instance_handle instance, const void *files, TarnFileCalls calls) try {
	auto &database = capiv2::Convert(instance)->GetDatabase();
	database.GetFileSystem().RegisterSubSystem(make_uniq<TarnFileSystem>(files, calls));
	CastFunctionSet::Get(*database.instance).RegisterCombineTypesRule({NeedMoreDigits, KeepDecimals});
	return true;
} catch (...) {
	return false;
}

// Hands `take` the tree of the SELECT inside the statement as JSON; false when there is none.
extern "C" bool tarn_syntax_tree(duckdb_v2_sql_statement_handle handle, void *target,
                                 void (*take)(void *target, const char *json, size_t length)) try {
	auto &statement = Innermost(*capiv2::Convert(handle));
	if (statement.type != StatementType::SELECT_STATEMENT) return false;
	std::unique_ptr<yyjson_mut_doc, void (*)(yyjson_mut_doc *)> doc(yyjson_mut_doc_new(nullptr), yyjson_mut_doc_free);
	SerializationOptions options;
	options.storage_compatibility = StorageCompatibility::Latest();
	auto tree = JsonSerializer::Serialize(statement.Cast<SelectStatement>(), doc.get(), true, true, true, options);
	size_t length = 0;
	std::unique_ptr<char, void (*)(void *)> json(yyjson_mut_val_write(tree, YYJSON_WRITE_INF_AND_NAN_AS_NULL, &length), free);
	if (json) take(target, json.get(), length);
	return !!json;
} catch (...) {
	return false;
}
