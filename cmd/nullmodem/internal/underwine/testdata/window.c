/* Runs the rest of its command line, and closes that program's console window when its own
 * input ends. Wine has no window to close, so this does what Windows would: it calls the
 * program's handlers on a new thread. */
#include <stdio.h>
#include <wchar.h>
#include <windows.h>

int main(void) {
    STARTUPINFOW start = {sizeof start, .dwFlags = STARTF_USESTDHANDLES,
                          .hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE), .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    PROCESS_INFORMATION program;
    if (!CreateProcessW(NULL, wcsstr(GetCommandLineW(), L" -- ") + 4, NULL, NULL, TRUE, 0, NULL, NULL, &start, &program)) return 100;
    getchar();
    void *handlers = GetProcAddress(GetModuleHandleA("kernel32.dll"), "CtrlRoutine");
    HANDLE thread = CreateRemoteThread(program.hProcess, NULL, 0, handlers, (void *)CTRL_CLOSE_EVENT, 0, NULL);
    if (!thread) return 101;
    WaitForSingleObject(program.hProcess, INFINITE);
    DWORD status;
    GetExitCodeProcess(program.hProcess, &status);
    return status;
}
