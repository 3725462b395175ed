/* The part of libclang's C interface that is used here, under its own names. That interface is stable, and
 * declaring it spares the build LLVM's headers, so that libclang is needed only at run time.
 * Documented: clang-c/Index.h. */
#pragma once

#include <stddef.h>

typedef void *CXIndex, *CXTranslationUnit, *CXFile, *CXEvalResult, *CXClientData;

enum CXCursorKind {
    CXCursor_FieldDecl = 6,
    CXCursor_FunctionDecl = 8,
    CXCursor_VarDecl = 9,
    CXCursor_ParmDecl = 10,
    CXCursor_CXXMethod = 21,
    CXCursor_Namespace = 22,
    CXCursor_Constructor = 24,
    CXCursor_ConversionFunction = 26,
    CXCursor_InvalidFile = 70,
    CXCursor_UnexposedExpr = 100,
    CXCursor_DeclRefExpr = 101,
    CXCursor_MemberRefExpr = 102,
    CXCursor_CallExpr = 103,
    CXCursor_IntegerLiteral = 106,
    CXCursor_ParenExpr = 111,
    CXCursor_UnaryOperator = 112,
    CXCursor_ArraySubscriptExpr = 113,
    CXCursor_BinaryOperator = 114,
    CXCursor_CompoundAssignOperator = 115,
    CXCursor_ConditionalOperator = 116,
    CXCursor_CStyleCastExpr = 117,
    CXCursor_GNUNullExpr = 123,
    CXCursor_CXXStaticCastExpr = 124,
    CXCursor_CXXFunctionalCastExpr = 128,
    CXCursor_CXXNullPtrLiteralExpr = 131,
    CXCursor_UnaryExpr = 136, /* sizeof and alignof */
    CXCursor_LambdaExpr = 144,
    CXCursor_CompoundStmt = 202,
    CXCursor_IfStmt = 205,
    CXCursor_ForStmt = 209,
    CXCursor_ReturnStmt = 214,
    CXCursor_GCCAsmStmt = 215,
    CXCursor_AnnotateAttr = 406,
};

enum CXTypeKind {
    CXType_Bool = 3,
    CXType_Int128 = 20,
    CXType_Float = 21,
    CXType_Double = 22,
    CXType_Pointer = 101,
    CXType_LValueReference = 103,
    CXType_RValueReference = 104,
    CXType_Record = 105,
    CXType_Enum = 106,
    CXType_ConstantArray = 112,
    CXType_IncompleteArray = 114,
};

enum CXChildVisitResult {
    CXChildVisit_Break,
    CXChildVisit_Continue,
    CXChildVisit_Recurse,
};

enum {
    CXError_Success = 0,
    CXEval_Int = 1,
    CXTemplateArgumentKind_Type = 1,
    CXToken_Identifier = 2,
    CXToken_Comment = 4,
    CXTranslationUnit_KeepGoing = 0x200,
};

typedef struct {
    enum CXCursorKind kind;
    int extra;
    const void *data[3];
} CXCursor;

typedef struct {
    enum CXTypeKind kind;
    void *data[2];
} CXType;

typedef struct {
    const void *data;
    unsigned flags;
} CXString;

typedef struct {
    const void *data[2];
    unsigned position;
} CXSourceLocation;

typedef struct {
    const void *data[2];
    unsigned start, end;
} CXSourceRange;

typedef struct {
    unsigned numbers[4];
    void *data;
} CXToken;

struct CXUnsavedFile {
    const char *path, *text;
    unsigned long size;
};

typedef enum CXChildVisitResult (*CXCursorVisitor)(CXCursor cursor, CXCursor parent, CXClientData data);
typedef void (*CXInclusionVisitor)(CXFile file, CXSourceLocation *includers, unsigned depth,
                                   CXClientData data);

/* Each function's result, its name after "clang_", and its parameters. */
#define CLANG_CALLS(X)                                                                                       \
    X(CXIndex, createIndex, int, int)                                                                        \
    X(void, disposeIndex, CXIndex)                                                                           \
    X(void, toggleCrashRecovery, unsigned)                                                                   \
    X(int, parseTranslationUnit2, CXIndex, const char *, const char *const *, int, struct CXUnsavedFile *,   \
      unsigned, unsigned, CXTranslationUnit *)                                                               \
    X(void, disposeTranslationUnit, CXTranslationUnit)                                                       \
    X(CXCursor, getTranslationUnitCursor, CXTranslationUnit)                                                 \
    X(const char *, getCString, CXString)                                                                    \
    X(void, disposeString, CXString)                                                                         \
    X(void, getInclusions, CXTranslationUnit, CXInclusionVisitor, CXClientData)                              \
    X(CXString, getFileName, CXFile)                                                                         \
    X(const char *, getFileContents, CXTranslationUnit, CXFile, size_t *)                                    \
    X(CXSourceLocation, getLocationForOffset, CXTranslationUnit, CXFile, unsigned)                           \
    X(int, Location_isInSystemHeader, CXSourceLocation)                                                      \
    X(void, getFileLocation, CXSourceLocation, CXFile *, unsigned *, unsigned *, unsigned *)                 \
    X(unsigned, equalLocations, CXSourceLocation, CXSourceLocation)                                          \
    X(CXSourceRange, getRange, CXSourceLocation, CXSourceLocation)                                           \
    X(CXSourceLocation, getRangeStart, CXSourceRange)                                                        \
    X(CXSourceLocation, getRangeEnd, CXSourceRange)                                                          \
    X(void, tokenize, CXTranslationUnit, CXSourceRange, CXToken **, unsigned *)                              \
    X(void, disposeTokens, CXTranslationUnit, CXToken *, unsigned)                                           \
    X(int, getTokenKind, CXToken)                                                                            \
    X(CXSourceRange, getTokenExtent, CXTranslationUnit, CXToken)                                             \
    X(CXSourceLocation, getTokenLocation, CXTranslationUnit, CXToken)                                        \
    X(unsigned, visitChildren, CXCursor, CXCursorVisitor, CXClientData)                                      \
    X(CXCursor, getCursor, CXTranslationUnit, CXSourceLocation)                                              \
    X(unsigned, hashCursor, CXCursor)                                                                        \
    X(unsigned, equalCursors, CXCursor, CXCursor)                                                            \
    X(unsigned, isDeclaration, enum CXCursorKind)                                                            \
    X(unsigned, isExpression, enum CXCursorKind)                                                             \
    X(unsigned, isStatement, enum CXCursorKind)                                                              \
    X(unsigned, isTranslationUnit, enum CXCursorKind)                                                        \
    X(CXString, getCursorSpelling, CXCursor)                                                                 \
    X(CXSourceRange, getCursorExtent, CXCursor)                                                              \
    X(CXSourceLocation, getCursorLocation, CXCursor)                                                         \
    X(CXCursor, getCursorReferenced, CXCursor)                                                               \
    X(CXCursor, getCursorDefinition, CXCursor)                                                               \
    X(CXCursor, getCursorSemanticParent, CXCursor)                                                           \
    X(CXType, getCursorType, CXCursor)                                                                       \
    X(CXType, getCursorResultType, CXCursor)                                                                 \
    X(CXType, getCanonicalType, CXType)                                                                      \
    X(CXType, getPointeeType, CXType)                                                                        \
    X(CXType, getArrayElementType, CXType)                                                                   \
    X(CXCursor, getTypeDeclaration, CXType)                                                                  \
    X(long long, Type_getSizeOf, CXType)                                                                     \
    X(long long, Type_getAlignOf, CXType)                                                                    \
    X(int, Cursor_getNumArguments, CXCursor)                                                                 \
    X(CXCursor, Cursor_getArgument, CXCursor, unsigned)                                                      \
    X(CXCursor, Cursor_getVarDeclInitializer, CXCursor)                                                      \
    X(int, Cursor_hasVarDeclExternalStorage, CXCursor)                                                       \
    X(int, Cursor_getNumTemplateArguments, CXCursor)                                                         \
    X(int, Cursor_getTemplateArgumentKind, CXCursor, unsigned)                                               \
    X(CXEvalResult, Cursor_Evaluate, CXCursor)                                                               \
    X(int, EvalResult_getKind, CXEvalResult)                                                                 \
    X(long long, EvalResult_getAsLongLong, CXEvalResult)                                                     \
    X(void, EvalResult_dispose, CXEvalResult)
