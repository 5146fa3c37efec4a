; The installer. release.py defines VERSION, FOLDER, OUTPUT, ICON and, to sign, SIGN.
; Debian's NSIS can make a 64-bit installer, which spares Wine its 32-bit half. NSIS for Windows cannot.
!if /FileExists "${NSISDIR}\Stubs\lzma_solid-amd64-unicode"
  Target amd64-unicode
!else
  Target x86-unicode
!endif
Name "bcdesk"
OutFile "${OUTPUT}"
SetCompressor /SOLID lzma
ManifestDPIAware true
BrandingText "bcdesk ${VERSION}"

!define KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\bcdesk"
!define EVENT_SOURCE "SYSTEM\CurrentControlSet\Services\EventLog\Application\bcdesk"
!define FAILED 2
!define IN_USE 5
Var GivenFolder

!define MULTIUSER_EXECUTIONLEVEL Highest
!define MULTIUSER_MUI
!define MULTIUSER_USE_PROGRAMFILES64
!define MULTIUSER_INSTALLMODE_COMMANDLINE
!define MULTIUSER_INSTALLMODE_INSTDIR "bcdesk"
!define MULTIUSER_INSTALLMODE_INSTDIR_REGISTRY_KEY "${KEY}"
!define MULTIUSER_INSTALLMODE_INSTDIR_REGISTRY_VALUENAME "InstallLocation"
!define MULTIUSER_INSTALLMODE_DEFAULT_REGISTRY_KEY "${KEY}"
!define MULTIUSER_INSTALLMODE_DEFAULT_REGISTRY_VALUENAME "InstallLocation"
!include MultiUser.nsh
!include MUI2.nsh
!include FileFunc.nsh
!include WinMessages.nsh

!ifdef SIGN
  !finalize `${SIGN} "%1"` = 0
  !uninstfinalize `${SIGN} "%1"` = 0
!endif

VIProductVersion "${VERSION}.0"
VIAddVersionKey ProductName "bcdesk"
VIAddVersionKey ProductVersion "${VERSION}"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey FileDescription "bcdesk's installer"
VIAddVersionKey LegalCopyright "MIT licence"

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_COMPONENTSPAGE_NODESC
!insertmacro MULTIUSER_PAGE_INSTALLMODE
!define MUI_PAGE_CUSTOMFUNCTION_PRE KeepGivenFolder
!insertmacro MUI_PAGE_COMPONENTS
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!define MUI_UNCONFIRMPAGE_TEXT_TOP "Projects, their databases and their secrets stay. Their scheduled tasks will fail without bcdesk, so remove those first."
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

!macro Stop code text
  MessageBox MB_ICONSTOP "${text}" /SD IDOK
  SetErrorLevel ${code}
  Abort "${text}"
!macroend

; Windows lets nobody write to a running program. Asked before anything is removed, so that no run loses its files.
!macro RequireUnused name
  ${DoWhile} ${FileExists} "$INSTDIR\${name}"
    ClearErrors
    FileOpen $0 "$INSTDIR\${name}" a
    ${IfNot} ${Errors}
      FileClose $0
      ${Break}
    ${EndIf}
    ${IfNot} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "$INSTDIR\${name} is running, or this account may not change it. Close the window, stop the agent, and let scheduled runs finish." /SD IDCANCEL IDRETRY`
      SetErrorLevel ${IN_USE}
      Abort "Nothing was changed."
    ${EndIf}
  ${Loop}
!macroend

; Only what an installer wrote, by name: someone may keep a project in this folder.
!macro RemoveProgram
  !insertmacro RequireUnused bcdesk.exe
  !insertmacro RequireUnused bccl.exe
  !insertmacro RequireUnused bcdesk-window.exe
  !ifdef __UNINSTALL__
    !insertmacro ChangePath remove
  !endif
  Delete "$INSTDIR\bcdesk.exe"
  Delete "$INSTDIR\bccl.exe"
  Delete "$INSTDIR\bcdesk-window.exe"
  Delete "$INSTDIR\LICENSE.txt"
  Delete "$INSTDIR\THIRD-PARTY-LICENCES.txt"
  RMDir /r "$INSTDIR\bcdesk-files"
!macroend

; Leaves the exit code in $0.
!macro ChangePath action
  nsExec::Exec '"$INSTDIR\bcdesk.exe" --installer-path ${action} $MultiUser.InstallMode'
  Pop $0
  SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=2000
!macroend

Section "bcdesk"
  SectionIn RO
  ${If} ${FileExists} "$INSTDIR\bccl.exe"
  ${OrIf} ${FileExists} "$INSTDIR\LICENSE.txt"
    ${IfNot} ${FileExists} "$INSTDIR\bcdesk-files\*"
      !insertmacro Stop ${FAILED} "$INSTDIR holds another program, such as BCCL, whose files would be lost. Choose another folder."
    ${EndIf}
  ${EndIf}
  !insertmacro RemoveProgram
  ClearErrors
  SetOutPath "$INSTDIR"
  File /r "${FOLDER}\*"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  ${If} ${Errors}
    !insertmacro Stop ${FAILED} "$INSTDIR could not be written. Choose another folder, or run this as an administrator."
  ${EndIf}
  CreateShortcut /NoWorkingDir "$SMPROGRAMS\bcdesk.lnk" "$INSTDIR\bcdesk-window.exe"

  WriteRegStr SHCTX "${KEY}" DisplayName "bcdesk"
  WriteRegStr SHCTX "${KEY}" DisplayVersion "${VERSION}"
  WriteRegStr SHCTX "${KEY}" DisplayIcon "$INSTDIR\bcdesk-window.exe"
  WriteRegStr SHCTX "${KEY}" Publisher "The bcdesk contributors"
  WriteRegStr SHCTX "${KEY}" InstallLocation "$INSTDIR"
  WriteRegStr SHCTX "${KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
  WriteRegStr SHCTX "${KEY}" QuietUninstallString '"$INSTDIR\uninstall.exe" /S'
  WriteRegDWORD SHCTX "${KEY}" NoModify 1
  WriteRegDWORD SHCTX "${KEY}" NoRepair 1
  ${If} $MultiUser.InstallMode == AllUsers
    ; Each of that program's messages 1 to 1000 is just the text that it is given.
    WriteRegExpandStr HKLM "${EVENT_SOURCE}" EventMessageFile "%SystemRoot%\System32\EventCreate.exe"
    WriteRegDWORD HKLM "${EVENT_SOURCE}" TypesSupported 7
  ${EndIf}
SectionEnd

Section /o "Put the commands on the PATH" PathSection
  !insertmacro ChangePath add
  ${If} $0 != 0
    !insertmacro Stop ${FAILED} "bcdesk is installed, but the PATH could not be changed. Add $INSTDIR to it by hand."
  ${EndIf}
SectionEnd

; MultiUser would say this in a box, even when silent, and it would replace a folder that was given.
!macro Begin
  SetRegView 64
  StrCpy $GivenFolder $INSTDIR
  UserInfo::GetAccountType
  Pop $0
  ${GetParameters} $1
  ClearErrors
  ${GetOptions} $1 /AllUsers $1
  ${IfNot} ${Errors}
  ${AndIf} $0 != Admin
    !insertmacro Stop ${FAILED} "Only an administrator may do this for all users. Start it with Run as administrator."
  ${EndIf}
!macroend

Function KeepGivenFolder
  ${If} $GivenFolder != ""
    StrCpy $INSTDIR $GivenFolder
  ${EndIf}
FunctionEnd

Function .onInit
  !insertmacro Begin
  !insertmacro MULTIUSER_INIT
  Call KeepGivenFolder
  ${GetParameters} $0
  ClearErrors
  ${GetOptions} $0 /AddToPath $1
  ${IfNot} ${Errors}
    !insertmacro SelectSection ${PathSection}
  ${EndIf}
FunctionEnd

Section Uninstall
  !insertmacro RemoveProgram
  Delete "$SMPROGRAMS\bcdesk.lnk"
  Delete "$INSTDIR\uninstall.exe"
  RMDir "$INSTDIR"
  DeleteRegKey SHCTX "${KEY}"
  ${If} $MultiUser.InstallMode == AllUsers
    DeleteRegKey HKLM "${EVENT_SOURCE}"
  ${EndIf}
SectionEnd

Function un.onInit
  !insertmacro Begin
  !insertmacro MULTIUSER_UNINIT
  ; A copy for one user can stand beside one for all, so the folder says which this is.
  ReadRegStr $0 HKLM "${KEY}" InstallLocation
  ${If} $0 == $GivenFolder
    Call un.MultiUser.InstallMode.AllUsers
  ${Else}
    Call un.MultiUser.InstallMode.CurrentUser
  ${EndIf}
  StrCpy $INSTDIR $GivenFolder
FunctionEnd
